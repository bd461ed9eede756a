#pragma once

// Launches on the legacy stream, and the variables that they use.
namespace test {

void print_on_device(unsigned value);

/// Writes through a null pointer, if `faults`.
void fault_if(bool faults);

/// Adds a constant to a device variable.
void add_constant();
void write_constant(unsigned value);
[[nodiscard]] unsigned read_sum();

}  // namespace test
