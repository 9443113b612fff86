<?xml version="1.0"?>
<package format="3">
  <name>robot_localization</name>
  <version>0.0.0</version>
  <description>FromLL and ToLL alone, for virtual environments: no ROS wheel has them.</description>
  <maintainer email="maintainers@example.invalid">The gyro_denoise_ros project</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geographic_msgs</depend>
  <depend>geometry_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
