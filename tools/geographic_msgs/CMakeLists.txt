cmake_minimum_required(VERSION 3.20)
project(geographic_msgs C CXX)
include(../interfaces.cmake)
generate(msg/GeoPoint.msg)
