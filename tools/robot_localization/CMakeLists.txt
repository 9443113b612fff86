cmake_minimum_required(VERSION 3.20)
project(robot_localization C CXX)
include(../interfaces.cmake)
generate(srv/FromLL.srv srv/ToLL.srv DEPENDENCIES geographic_msgs geometry_msgs)
