all: plain intercepted layered scoped from_c

CUDA ?= $(dir $(shell command -v nvcc))..
CUDA_LIBS ?= -L$(CUDA)/lib64 -lcudart_static -lrt

plain: plain.cpp
	$(CXX) -std=c++17 -I$(CUDA)/include $< $(shell pkg-config --cflags --libs capgraph) $(CUDA_LIBS) -o $@

intercepted.o: intercepted.cu
	nvcc -std=c++17 $(shell pkg-config --cflags capgraph) -c $< -o $@

intercepted: intercepted.o
	$(CXX) $< $(shell pkg-config --libs capgraph-intercept) $(CUDA_LIBS) -o $@

LAYER ?= capgraph-layer

layered scoped: %: %.cpp
	$(CXX) -std=c++17 -O2 -Wl,--as-needed -I$(CUDA)/include $< $(shell pkg-config --cflags --libs capgraph $(LAYER)) $(CUDA_LIBS) -o $@

from_c: from_c.c
	$(CC) -std=c89 -pedantic -Wall -Werror $< $(shell pkg-config --cflags --libs capgraph-layer) -o $@
