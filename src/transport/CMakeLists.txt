shoal_layer(transport shoal_base)
