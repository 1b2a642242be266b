# Builds all the samples at once. Each folder is also a project by itself.
cmake_minimum_required(VERSION 3.20)
project(samples CXX)

foreach(sample c embed_directive file header nvrtc object pytorch triton)
  add_subdirectory(${sample})
endforeach()
