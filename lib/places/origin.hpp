#pragma once

#include "places/symbols.hpp"

#include <string_view>

// Which frame of a stack is the user's own, and what it called.
namespace capgraph::detail {

/// A function on a stack. It may have been inlined.
struct StackFrame {
  std::string binary;
  SourceLine source;
};

struct Origin {
  StackFrame place;          ///< Its function has only its name. All is empty for an empty stack.
  std::string called;        ///< The library's function that it called. Empty if that isn't known.
  std::string through;       ///< That library. Empty if it called the driver, or that isn't known.
  SourceLine caller;         ///< The user's next line further out, if there is one.
  bool lacks_lines = false;  ///< It is the user's own code, and was built without `-g`.
  bool is_in_library = false;  ///< No frame is the user's, as when a script has made the call.
};

/// addr2line may give an inlined function no namespace, or the name of the one that it is in. This
/// keeps a library's function from passing for the user's, and a user's lambda for the library's.
/// @param lines those of one address.
void correct_inlined(std::vector<SourceLine>& lines);

/// @param stack the innermost first.
[[nodiscard]] Origin find_origin(const std::vector<StackFrame>& stack);

enum class BinaryRole : unsigned char {
  own,      ///< It may have the user's code.
  library,  ///< Only the outermost of its frames in a row matter.
  system,   ///< None of its frames matter.
};
[[nodiscard]] BinaryRole role_of(std::string_view binary);

/// "thrust::reduce" for "float thrust::THRUST_300001_SM_900_NS::reduce<float*>(float*, float*)".
[[nodiscard]] std::string short_name(std::string_view function);

[[nodiscard]] std::string_view file_name_of(std::string_view path);

inline constexpr std::string_view cuda_runtime = "the CUDA runtime";

}  // namespace capgraph::detail
