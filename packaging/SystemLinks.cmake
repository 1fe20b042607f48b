# Run by cpack: puts Shoal within reach in /usr, under names that no other MPI has.
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(prefix ${CPACK_PACKAGING_INSTALL_PREFIX})

function(link_in_usr folder own_name system_name)
  file(MAKE_DIRECTORY ${root}/usr/${folder})
  file(CREATE_LINK ${prefix}/${folder}/${own_name} ${root}/usr/${folder}/${system_name} SYMBOLIC)
endfunction()

link_in_usr(bin shoal shoal)
link_in_usr(share/doc shoal shoal)
link_in_usr(share/man/man1 shoal.1 shoal.1)
link_in_usr(share/man/man3 shoal.h.3 shoal.h.3)
link_in_usr(share/man/man7 shoal-settings.7 shoal-settings.7)
link_in_usr(share/bash-completion/completions shoal shoal)
foreach(command IN ITEMS mpiexec mpirun mpicc mpicxx mpifort)
  link_in_usr(bin ${command} ${command}.shoal)
  link_in_usr(share/man/man1 ${command}.1 ${command}.shoal.1)
endforeach()
foreach(command IN ITEMS mpiexec mpirun)
  link_in_usr(share/bash-completion/completions ${command} ${command}.shoal)
endforeach()

# pkg-config would take a link's own folder for the prefix.
foreach(name IN ITEMS shoal shoal-fort)
  file(READ ${root}${prefix}/lib/pkgconfig/${name}.pc contents)
  string(REPLACE "\${pcfiledir}/../.." ${prefix} contents "${contents}")
  file(WRITE ${root}/usr/lib/pkgconfig/${name}.pc "${contents}")
endforeach()
