#pragma once

// The names that the LibTorch page's snippets use without declaring them.

#include <capgraph/torch.hpp>

#include <torch/csrc/jit/api/module.h>
#include <capgraph/capgraph.hpp>

#include <cstdio>

extern at::Tensor ids, mask;
extern torch::jit::Module module;

at::Tensor model(const at::Tensor& tokens, const at::Tensor& visible);
