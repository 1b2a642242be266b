# The program of ../object, without CMake. pkg-config must find cubin.pc.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
CUBIN_TOOL := $(shell pkg-config --variable=tool cubin)
LIBDIR := $(shell pkg-config --variable=libdir cubin)
NVCC ?= nvcc

sample_makefile: $(HERE)../object/main.cpp kernels.o kernels.h
	$(NVCC) -std=c++17 -I. $< kernels.o -o $@ $(shell pkg-config --cflags --libs cubin) -Xlinker -rpath=$(LIBDIR)

kernels.o kernels.h &: kernels.fatbin
	$(CUBIN_TOOL) embed kernels=$< -o kernels.o --declarations kernels.h --require-kernel add_one

kernels.fatbin: $(HERE)../../kernels/add_one.cu
	$(NVCC) -fatbin -arch=sm_75 $< -o $@ -MD -MP -MF kernels.d

-include kernels.d
