// AWS Signature Version 4. libcurl has its own, but 8.14 to 8.18 sign a '+' in a query wrongly, and
// the tokens by which a listing goes on have those.
#pragma once

#include <shardkeep/persist/time.h>

#include <map>

#include "s3/credentials.h"

namespace shardkeep::detail {

using HttpHeaders = std::map<std::string, std::string>;  // By name, in lower case.

// Adds the headers that sign a request, and all that are there already. `url` must be in the
// canonical form: escaped, with its query sorted.
void SignRequest(std::string_view method, std::string_view url, std::string_view body,
                 const Credentials& credentials, std::string_view region, WallTime now,
                 HttpHeaders& headers);

// For the header Content-MD5.
std::string Md5InBase64(std::string_view bytes);

}  // namespace shardkeep::detail
