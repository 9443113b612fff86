# Generates a package's types against the ROS wheels: generate(FILES... DEPENDENCIES PACKAGES...).
macro(generate)
  cmake_parse_arguments(given "" "" DEPENDENCIES ${ARGN})
  foreach(package ament_cmake rosidl_default_generators service_msgs ${given_DEPENDENCIES})
    find_package(${package} REQUIRED)
  endforeach()

  # The wheels' targets name an include folder of the machine that built them.
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endforeach()

  rosidl_generate_interfaces(${PROJECT_NAME} ${ARGN})
  ament_package()
endmacro()
