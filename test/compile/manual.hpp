#pragma once

// The names that the manual's snippets use without declaring them.

#include <capgraph/capgraph.hpp>

#include <cublas_v2.h>

#include <cstdio>
#include <iostream>
#include <vector>

extern cudaStream_t stream;
extern cudaEvent_t event;
extern cublasHandle_t blas;
extern void* workspace;
extern std::size_t workspace_bytes, requests;
extern float *x, *y, *z;
extern int *flag, *choice;
extern int n, step, steps, stages, grid, block;

__global__ void scale(float* data, int factor);
__global__ void add(float* sum, const float* other);

void smooth(cudaStream_t on, float* data, int size);
void forward(cudaStream_t on, std::size_t batch, const int* position);
void run_stage(cudaStream_t on, int stage);
void write_to_my_log(std::string_view line);
