#pragma once

namespace capgraph::detail {

enum class Flow { if_then, switch_on, while_loop, do_while };

}  // namespace capgraph::detail
