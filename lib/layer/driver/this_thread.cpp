#include "layer/driver/this_thread.hpp"

namespace capgraph::detail {

__thread ThisThread this_thread;

}  // namespace capgraph::detail
