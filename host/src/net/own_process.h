// What a server needs to know and do about its own process, in order to have another replace it.
#pragma once

#include "net/child_process.h"

namespace shardkeep::detail {

// How this one was started. The program's path is whole, but keeps its symbolic links.
Launch OwnLaunch();

int OwnProcessId();

// Why another would not outlive this one, as far as that can be told; empty if it would.
std::string WhyNoProcessOutlivesUs();

// How much more memory the machine and the control groups allow. Nothing if that is not known.
std::optional<std::uint64_t> AvailableMemory();

inline constexpr int kStandardError = 2;
void ReplaceStandardError(int descriptor);  // It owns that.

void CloseDescriptor(int descriptor);
void AskToReload(int process);
void AskToStop(int process);

}  // namespace shardkeep::detail
