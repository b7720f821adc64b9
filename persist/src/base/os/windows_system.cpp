// The headers of this folder, for Windows. Files are in windows_file_system.cpp.
#include "base/os/windows_api.h"
// These need windows.h first.
#include <fcntl.h>
#include <io.h>
#include <sddl.h>
#include <shellapi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <charconv>
#include <new>
#include <thread>
#include <utility>

#include "base/at_scope_exit.h"
#include "base/os/c_library.h"
#include "base/os/doorbell.h"
#include "base/os/mapping.h"
#include "base/os/paths.h"
#include "base/os/process.h"
#include "base/os/threads.h"

namespace shardkeep::detail {

// --- threads.h ---

namespace {
thread_local const char* name_of_thread = "";
}  // namespace

void SetUpThread(const char* name, ThreadRole role) {
  name_of_thread = name;
  SetThreadRole(role);
}

std::string NameOfThread() { return name_of_thread; }

// Windows raises a thread's priority when it wakes, and it would then take the game's core.
void SetThreadRole(ThreadRole role) {
  ::SetThreadPriorityBoost(::GetCurrentThread(), role == ThreadRole::kPrompt ? FALSE : TRUE);
  if (role == ThreadRole::kBackground)
    ::SetThreadPriority(::GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL);
}

unsigned UsableCores() { return std::max(1U, std::thread::hardware_concurrency()); }

// --- doorbell.h ---

void Doorbell::Ring() {
  if (state_.exchange(kRung, std::memory_order_release) == kAwaited) ::WakeByAddressSingle(&state_);
}

void Doorbell::Wait(std::chrono::seconds at_most) {
  std::uint32_t awaited = kAwaited;
  if (std::uint32_t seen = kQuiet; state_.compare_exchange_strong(seen, kAwaited))
    ::WaitOnAddress(&state_, &awaited, sizeof awaited,
                    static_cast<DWORD>(std::chrono::milliseconds(at_most).count()));
  state_.exchange(kQuiet, std::memory_order_acquire);
}

// --- c_library.h ---

// Windows' own gmtime knows only the years from 1970 to 3000. The calendar repeats every 400.
std::tm UtcFields(std::time_t time) {
  constexpr std::time_t kSecondsIn400Years = std::time_t{146'097} * 86'400;
  const std::time_t cycles = time / kSecondsIn400Years - (time % kSecondsIn400Years < 0 ? 1 : 0);
  const std::time_t since_1970 = time - cycles * kSecondsIn400Years;
  std::tm fields{};
  ::gmtime_s(&fields, &since_1970);
  fields.tm_year += static_cast<int>(400 * cycles);
  return fields;
}

template <class Real>
std::optional<Real> ParseReal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Real value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}
template std::optional<float> ParseReal(std::string_view);
template std::optional<double> ParseReal(std::string_view);

char32_t ToLowercase(char32_t character) {
  if (character > 0xFFFF) return character;
  const auto letter = static_cast<wchar_t>(character);
  wchar_t lower = letter;
  ::LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_LOWERCASE, &letter, 1, &lower, 1, nullptr, nullptr,
                  0);
  return lower;
}

// --- mapping.h ---

Mapping::Mapping(std::size_t size) {
  void* const start = ::VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) throw std::bad_alloc();
  bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::VirtualFree(bytes_.data(), 0, MEM_RELEASE);
}

// These are hints about huge pages and about glibc's heap, and Windows uses neither unasked.
void PreferHugePages(std::span<std::byte> /*bytes*/) {}
void GiveBack(std::span<std::byte> /*end*/) {}
void PreferOneHeap() {}
void GiveBackFreeHeap() {}
std::size_t ResidentBytes() { return 0; }

// --- paths.h ---

std::string FullPath(const std::string& path) { return ToUtf8(FullWidePath(path)); }

std::size_t SizeOfShare(std::string_view path) {
  constexpr std::string_view kSeparators = R"(\/)";
  if (path.size() < 2 || path.find_first_not_of(kSeparators) != 2) return 0;
  const int names = path.starts_with(R"(\\?\UNC\)") ? 4 : 2;
  std::size_t end = 1;
  for (int name = 0; name < names && end < path.size(); ++name)
    end = std::min(path.size(), path.find_first_of(kSeparators, end + 1));
  return end;
}

// --- process.h, but for WriteToStandardError, which only the host uses ---

// A program takes a backslash before a quote for an escape, unless it is doubled.
std::string QuotedForShell(std::string_view text) {
  std::string quoted = "\"";
  const auto double_last_backslashes = [&quoted] {
    quoted.append(quoted.size() - 1 - quoted.find_last_not_of('\\'), '\\');
  };
  for (const char c : text) {
    if (c == '"') double_last_backslashes();
    quoted.append(c == '"' ? 2 : 1, c);
  }
  double_last_backslashes();
  return quoted + '"';
}

void DiscardStandardOutput() { std::freopen("NUL", "w", stdout); }

std::vector<std::string> ArgumentsAsUtf8(int /*argc*/, char** /*argv*/) {
  int count = 0;
  wchar_t** const words = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  if (words == nullptr) throw std::bad_alloc();
  const AtScopeExit release([words] { ::LocalFree(static_cast<void*>(words)); });
  std::vector<std::string> arguments;
  for (const wchar_t* word : std::span(words, static_cast<std::size_t>(count)))
    arguments.push_back(ToUtf8(word));
  return arguments;
}

void UseUtf8Output() {
  ::_setmode(::_fileno(stdout), _O_BINARY);
  ::_setmode(::_fileno(stderr), _O_BINARY);
  std::setvbuf(stderr, nullptr, _IONBF, 0);  // Or a file would get its notes only at the end.
  // The console outlives this process, so it gets its own code page back.
  static const UINT kUsersCodePage = ::GetConsoleOutputCP();
  if (::SetConsoleOutputCP(CP_UTF8) != 0) std::atexit([] { ::SetConsoleOutputCP(kUsersCodePage); });
}

// Windows has no such signals. The write fails.
void SurviveFileSizeLimit() {}
void SurviveClosedPipe() {}
void EndOnClosedPipe() {}

std::function<bool()> HoldStopSignals() {
  static std::atomic<bool> has_come = false;
  ::SetConsoleCtrlHandler(
      [](DWORD /*event*/) -> BOOL {
        has_come = true;
        return TRUE;
      },
      TRUE);
  return [] { return has_come.load(); };
}

// Not _isatty, to which NUL is a terminal too.
bool IsTerminal(std::FILE* stream) {
  DWORD mode = 0;
  const auto handle = std::bit_cast<HANDLE>(::_get_osfhandle(::_fileno(stream)));
  return ::GetConsoleMode(handle, &mode) != 0;
}

bool CreatePrivateFile(const std::string& path) {
  SECURITY_ATTRIBUTES security{sizeof security, nullptr, FALSE};
  const AtScopeExit release([&security] { ::LocalFree(security.lpSecurityDescriptor); });
  constexpr const wchar_t* kAllToTheOwnerAndNothingInherited = L"D:P(A;;FA;;;OW)";
  if (::ConvertStringSecurityDescriptorToSecurityDescriptorW(
          kAllToTheOwnerAndNothingInherited, SDDL_REVISION_1, &security.lpSecurityDescriptor,
          nullptr) == 0)
    FailTo("create", path);
  const std::wstring name = NativePath(path);
  const OwnedHandle file = Own(::CreateFileW(name.c_str(), GENERIC_WRITE, 0, &security, CREATE_NEW,
                                             FILE_ATTRIBUTE_NORMAL, nullptr));
  if (file == nullptr && ::GetLastError() != ERROR_FILE_EXISTS) FailTo("create", path);
  return file != nullptr;
}

}  // namespace shardkeep::detail
