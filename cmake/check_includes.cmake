# Fails if one of FILES includes a project header outside ALLOWED_DIRECTORIES. All modules share one include path, so
# the compiler does not.
foreach(file IN LISTS FILES)
  file(STRINGS ${file} includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\\.pb\\.h\"")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include \"(.*)/.*" "\\1" directory "${include}")
    if(NOT directory IN_LIST ALLOWED_DIRECTORIES)
      message(SEND_ERROR "${file}: ${include}: this module does not depend on ${directory}")
    endif()
  endforeach()
endforeach()
