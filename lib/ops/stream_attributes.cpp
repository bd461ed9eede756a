#include "ops/stream_attributes.hpp"

#include "cuda/check.hpp"
#include "tape/launch_attributes.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

AttributeList attributes_of(CUstream stream, Place place) {
  AttributeList attributes;
  check(read_stream_attributes(driver(), stream, attributes), "cudaStreamGetAttribute", place);
  return attributes;
}

}  // namespace

void inherit_attributes(CUstream heir, CUstream source, Place place) {
  // Only if they differ, since a change costs the layer the stream's executables.
  const AttributeList wanted = attributes_of(source, place);
  const AttributeList present = attributes_of(heir, place);
  const auto same = [](const CUlaunchAttribute& a, const CUlaunchAttribute& b) {
    return a.id == b.id && std::memcmp(a.value.pad, b.value.pad, sizeof a.value.pad) == 0;
  };
  if (std::equal(wanted.begin(), wanted.end(), present.begin(), present.end(), same)) return;
  check(driver().stream_copy_attributes(heir, source), "cudaStreamCopyAttributes", place);
}

int priority_of(CUstream stream, Place place) {
  CUstreamAttrValue value{};
  check(driver().stream_get_attribute(stream, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value),
        "cudaStreamGetAttribute", place);
  return value.priority;
}

}  // namespace capgraph::detail
