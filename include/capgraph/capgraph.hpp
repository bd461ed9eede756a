#pragma once

#include <capgraph/buckets.hpp>
#include <capgraph/capture.hpp>
#include <capgraph/captured.hpp>
#include <capgraph/control_flow.hpp>
#include <capgraph/deferred.hpp>
#include <capgraph/error.hpp>
#include <capgraph/graph.hpp>
#include <capgraph/host.hpp>
#include <capgraph/launch.hpp>
#include <capgraph/log.hpp>
#include <capgraph/parallel.hpp>
#include <capgraph/region.hpp>
#include <capgraph/synchronize.hpp>
#include <capgraph/value.hpp>
#include <capgraph/version.hpp>

#ifdef __CUDACC__
#include <capgraph/programmatic.cuh>
#endif
