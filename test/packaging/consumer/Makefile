all: plain intercepted

CUDA ?= $(dir $(shell command -v nvcc))..
CUDA_LIBS ?= -L$(CUDA)/lib64 -lcudart_static -lrt

plain: plain.cpp
	$(CXX) -std=c++17 -I$(CUDA)/include $< $(shell pkg-config --cflags --libs capgraph) $(CUDA_LIBS) -o $@

intercepted.o: intercepted.cu
	nvcc -std=c++17 $(shell pkg-config --cflags capgraph) -c $< -o $@

intercepted: intercepted.o
	$(CXX) $< $(shell pkg-config --libs capgraph-intercept) $(CUDA_LIBS) -o $@
