#include "explorer/gate.h"

#include "base/envelope.h"
#include "base/whole_file.h"

namespace shardkeep::savedump {
namespace {

std::string ReadToken(const std::string& path) {
  constexpr std::size_t kShortest = 16;
  constexpr std::uint64_t kLargestFile = 1000;
  const std::string file = detail::AsUsage("--token-file: ", [&] {
    return detail::ReadWholeFile(FileSystem::Real(), path, kLargestFile);
  });
  std::string_view token = file;
  if (token.starts_with("\xEF\xBB\xBF")) token.remove_prefix(3);
  token = detail::Trim(token);
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (token.size() < kShortest || !std::ranges::all_of(token, is_visible)) {
    throw UsageError(
        detail::Concat(path, " must hold one word of at least ", kShortest,
                       " ASCII characters, saved as UTF-8\n  To make one: openssl rand -hex 16"));
  }
  return std::string(token);
}

std::string MakeToken() {
  const std::array random = {detail::RandomToken(), detail::RandomToken()};
  return detail::Lowercase(detail::Hex(detail::AsText(std::as_bytes(std::span(random)))));
}

// Its time does not depend on how much of `given` is right.
bool IsSameSecret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

// A tunnel may come in by another port, so that is not looked at.
std::string WithoutPort(const std::string& host) {
  if (host.starts_with('[')) return host.substr(1, host.find(']') - 1);
  return host.substr(0, host.find(':'));
}

}  // namespace

Gate::Gate(const Options& options)
    : has_token_file_(!options.token_file.empty()),
      token_(has_token_file_ ? ReadToken(options.token_file) : MakeToken()) {
  if (!has_token_file_ && !detail::IsLoopback(options.host)) {
    throw UsageError(detail::Concat("--host ", detail::Printable(options.host),
                                    " is not a loopback address, so it needs --token-file"));
  }
}

std::optional<Gate::Refusal> Gate::Check(const HttpRequest& request, Wanted wanted) const {
  if (!has_token_file_ && !detail::IsLoopback(WithoutPort(request.Header("Host"))))
    return Refusal{403,
                   "the Host header must be localhost or a loopback address, unless the explorer "
                   "has a --token-file"};
  if (wanted == Wanted::kPage) return std::nullopt;

  // Another site's page cannot read an answer, but could time it, or keep us busy. A link that a
  // person follows is harmless.
  const std::string site = request.Header("Sec-Fetch-Site");
  if ((site == "cross-site" || site == "same-site") &&
      request.Header("Sec-Fetch-Dest") != "document")
    return Refusal{403, "a page of another site cannot use the API; ask from that site's server"};

  const std::string authorization = request.Header("Authorization");
  const std::vector<std::string_view> words = detail::Split(authorization);
  if (words.size() == 2 && detail::Lowercase(words[0]) == "bearer" &&
      IsSameSecret(words[1], token_))
    return std::nullopt;
  return Refusal{401, authorization.empty() ? "give the token, as Authorization: Bearer TOKEN"
                                            : "that is not the token"};
}

}  // namespace shardkeep::savedump
