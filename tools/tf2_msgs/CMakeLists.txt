cmake_minimum_required(VERSION 3.20)
project(tf2_msgs C CXX)
include(../interfaces.cmake)
generate(msg/TFMessage.msg DEPENDENCIES geometry_msgs)
