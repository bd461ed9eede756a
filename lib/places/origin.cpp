#include "places/origin.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace capgraph::detail {
namespace {

using Text = std::string_view;

bool starts_with(Text text, Text prefix) { return text.substr(0, prefix.size()) == prefix; }
bool has(Text text, Text part) { return text.find(part) != text.npos; }

struct Sign {
  Text sign;
  Text library;
};

/// Such code calls the user's as often as the user's calls it, so a call isn't said to go through
/// it.
constexpr Text plumbing = "-";

/// The starts of file names.
constexpr std::array<Sign, 24> binaries = {{
    {"libcudart.", cuda_runtime}, {"libcublas", "cuBLAS"},
    {"libcusparse", "cuSPARSE"},  {"libcusolver", "cuSOLVER"},
    {"libcufft", "cuFFT"},        {"libcurand", "cuRAND"},
    {"libcudnn", "cuDNN"},        {"libcutensor", "cuTENSOR"},
    {"libnccl", "NCCL"},          {"libnpp", "NPP"},
    {"libnvinfer", "TensorRT"},   {"libtorch", "PyTorch"},
    {"libc10", "PyTorch"},        {"libmpi", "MPI"},
    {"libcapgraph", plumbing},    {"libc.so", plumbing},
    {"libc-", plumbing},          {"libstdc++", plumbing},
    {"libpthread", plumbing},     {"libgomp", plumbing},
    {"libffi", plumbing},         {"ld-", plumbing},
    {"libasan", plumbing},        {"libtsan", plumbing},
}};

/// Parts of the paths of headers.
constexpr std::array<Sign, 11> headers = {{
    {"/thrust/", "Thrust"},
    {"/cub/", "CUB"},
    {"/ATen/", "PyTorch"},
    {"/c10/", "PyTorch"},
    {"/torch/", "PyTorch"},
    {"/cuda_runtime.h", cuda_runtime},
    {"/crt/", cuda_runtime},
    {"/cuda/std/", plumbing},
    {"/cccl/", plumbing},
    {"/c++/", plumbing},
    {"/capgraph/", plumbing},
}};

/// The starts of functions' names.
constexpr std::array<Sign, 12> functions = {{
    {"thrust::", "Thrust"},
    {"cub::", "CUB"},
    {"at::", "PyTorch"},
    {"c10::", "PyTorch"},
    {"torch::", "PyTorch"},
    {"libcudart_static", cuda_runtime},
    {"__cuda", cuda_runtime},
    {"cuda::", plumbing},
    {"std::", plumbing},
    {"capgraph::", plumbing},
    {"__wrap_cuda", plumbing},
    {"execute_native_thread", plumbing},
}};

/// The starts of the names in C interfaces, before a capital letter.
constexpr std::array<Sign, 8> interfaces = {{
    {"cuda", cuda_runtime},
    {"cublas", "cuBLAS"},
    {"cusparse", "cuSPARSE"},
    {"cusolver", "cuSOLVER"},
    {"cufft", "cuFFT"},
    {"curand", "cuRAND"},
    {"cudnn", "cuDNN"},
    {"nccl", "NCCL"},
}};

template <std::size_t Size, class Match>
Text find_library(const std::array<Sign, Size>& signs, Match matches) {
  const auto found = std::find_if(signs.begin(), signs.end(),
                                  [&](const Sign& sign) { return matches(sign.sign); });
  return found != signs.end() ? found->library : Text();
}

Text library_of_binary(Text binary) {
  return find_library(binaries, [&](Text sign) { return starts_with(file_name_of(binary), sign); });
}

/// Its lines aren't the user's, even if it has them, and nor is anything that has called it.
bool is_interpreter(Text binary) {
  const Text name = file_name_of(binary);
  const Text stem = name.substr(0, name.find_first_of("0123456789.-"));
  return stem == "python" || stem == "libpython" || stem == "libjulia";
}

/// A C++ function's name would have its parameters.
Text library_of_interface(Text function) {
  return find_library(interfaces, [&](Text sign) {
    return starts_with(function, sign) && function.size() > sign.size() && !has(function, "(") &&
           std::isupper(static_cast<unsigned char>(function[sign.size()])) != 0;
  });
}

Text library_of_function(Text name) {
  if (name == "_start") return plumbing;
  return find_library(functions, [&](Text sign) { return starts_with(name, sign); });
}

/// Empty if the frame's name can't be that of a function which the user has called. addr2line may
/// give an inlined function the name of the one that it is in.
std::string called_name(const StackFrame& entry, const StackFrame& own) {
  std::string name = short_name(entry.source.function);
  if (library_of_interface(name).empty()) {
    if (library_of_function(name) == cuda_runtime) return {};
    return entry.binary != own.binary || !library_of_function(name).empty() ? name : "";
  }
  for (const Text suffix : {"_v2", "_ptsz", "_ptds"}) {
    name.resize(std::min(name.find(suffix), name.size()));
  }
  return name;
}

Text library_of_header(Text file) {
  // Only what follows says whose it is: the user's own folders may have any name.
  const std::size_t folder = file.rfind("/include/");
  if (folder == file.npos) return {};
  return find_library(headers, [&](Text sign) { return has(file.substr(folder), sign); });
}

/// Empty for the user's own code.
Text library_of(const StackFrame& frame) {
  Text library = library_of_binary(frame.binary);
  if (library.empty()) library = library_of_header(frame.source.file);
  return library.empty() ? library_of_function(short_name(frame.source.function)) : library;
}

/// The library of each frame, up to any interpreter.
std::vector<Text> libraries_of(const std::vector<StackFrame>& stack) {
  std::vector<Text> libraries;
  bool has_runtime = false;
  for (std::size_t i = 0; i < stack.size() && !is_interpreter(stack[i].binary); ++i) {
    const std::string& function = stack[i].source.function;
    libraries.push_back(library_of(stack[i]));
    Text entered = library_of_interface(function);
    // Users begin names with "cuda" too, so only the innermost is the runtime's.
    if (entered == cuda_runtime && std::exchange(has_runtime, true)) entered = {};
    // A static library's other functions may have any name.
    if (!entered.empty()) std::fill(libraries.begin(), libraries.end(), entered);
    if (i == 0) continue;
    // Without lines, these tell the runtime's templates, and what nvcc makes of a launch: a stub,
    // which is called by a function with the kernel's name.
    const std::string name = short_name(function);
    const std::string inner = short_name(stack[i - 1].source.function);
    const bool is_launch = has(name, "__device_stub_") ||
                           (has(inner, "__device_stub_") &&
                            has(stack[i - 1].source.function, name.substr(name.rfind(':') + 1)));
    if (is_launch ||
        (libraries[i - 1] == cuda_runtime && starts_with(name, "cuda") && name == inner)) {
      libraries[i] = cuda_runtime;
    }
  }
  return libraries;
}

/// The end of the brackets that open at `text[at]`.
std::size_t skip_brackets(Text text, std::size_t at) {
  int depth = 0;
  do {
    depth += static_cast<int>(has("<([{", text.substr(at, 1)));
    depth -= static_cast<int>(has(">)]}", text.substr(at, 1)));
  } while (++at < text.size() && depth > 0);
  return at;
}

}  // namespace

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

BinaryRole role_of(std::string_view binary) {
  const Text library = library_of_binary(binary);
  if (library == plumbing || is_interpreter(binary)) return BinaryRole::system;
  return library.empty() ? BinaryRole::own : BinaryRole::library;
}

std::string short_name(std::string_view function) {
  constexpr Text anonymous = "(anonymous namespace)::";
  std::string name;
  for (std::size_t at = 0; at < function.size();) {
    const char letter = function[at];
    if (starts_with(function.substr(at), anonymous)) {
      at += anonymous.size();
    } else if (starts_with(function.substr(at), "operator") &&
               (name.empty() || name.back() == ':')) {
      const std::size_t end = function.find('(', at + Text("operator(").size());
      name += function.substr(at, std::min(end, at + Text("operator()").size()) - at);
      break;
    } else if (letter == '(' && !name.empty() && name != "decltype") {
      break;
    } else if (has("<([{", function.substr(at, 1))) {
      at = skip_brackets(function, at);
    } else {
      // What comes before a space is the type of the result.
      letter == ' ' ? name.clear() : name.push_back(letter);
      ++at;
    }
  }
  // Thrust and CUB have a namespace for each of their versions.
  if (const std::size_t end = name.find("_NS::"); end != name.npos) {
    const std::size_t start = name.rfind(':', end) + 1;
    name.erase(start, end + Text("_NS::").size() - start);
  }
  return name;
}

void correct_inlined(std::vector<SourceLine>& lines) {
  if (lines.size() < 2) return;
  const auto has_library_name = [](const SourceLine& line) {
    return !library_of_function(short_name(line.function)).empty();
  };
  SourceLine& inner = lines.front();
  const bool is_misnamed = has_library_name(inner) && library_of_header(inner.file).empty();
  if (!library_of_header(lines.back().file).empty()) {
    if (is_misnamed) inner.function.clear();
  } else if (is_misnamed || has_library_name(lines.back())) {
    lines = {is_misnamed ? inner : lines.back()};
  }
}

Origin find_origin(const std::vector<StackFrame>& stack) {
  const std::vector<Text> libraries = libraries_of(stack);
  const std::size_t size = libraries.size();
  const auto next_own = [&](std::size_t from, bool needs_line) {
    while (from < size &&
           (!libraries[from].empty() || (needs_line && stack[from].source.line == 0))) {
      ++from;
    }
    return from;
  };
  // A library without lines may be anyone's, so a line that calls it says more.
  std::size_t own = next_own(0, false);
  const std::size_t with_line = next_own(own, true);
  if (with_line < size && stack[with_line].binary != stack[own].binary) own = with_line;

  Origin origin;
  std::size_t entry = size;
  for (std::size_t i = 0; i < own; ++i) {
    if (libraries[i] == plumbing) continue;
    origin.through = libraries[i].empty() ? file_name_of(stack[i].binary) : libraries[i];
    // A script's call has no frame of its own, so any that has a name will do.
    if (own < size || !stack[i].source.function.empty() || entry == size) entry = i;
  }
  if (own == size && entry == size) return origin;
  origin.place = stack[own < size ? own : entry];
  origin.place.source.function = short_name(origin.place.source.function);
  if (own == size) {
    origin.place.source = {origin.place.source.function, {}, 0};
    origin.is_in_library = true;
    return origin;
  }
  for (std::size_t i = entry; i < size && libraries[i] == libraries[entry]; --i) {
    origin.called = called_name(stack[i], stack[own]);
    if (!origin.called.empty() || libraries[i] != cuda_runtime) break;
  }
  origin.lacks_lines = origin.place.source.line == 0 && size == stack.size();
  if (const std::size_t caller = next_own(own + 1, true); caller < size) {
    origin.caller = stack[caller].source;
  }
  return origin;
}

}  // namespace capgraph::detail
