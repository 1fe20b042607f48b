shoal_layer(runtime shoal_control PkgConfig::hwloc)
