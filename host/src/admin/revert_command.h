// What the two kinds of revert share, and how other commands speak of one.
#pragma once

#include "admin/admin_call.h"
#include "history/act_revert.h"

namespace shardkeep::detail {

// "admin revert --id 7 --apply", and a last line of output with that.
std::string RevertCommandFor(const AdminCall& call, EntryId id);
std::string UndoAdvice(const AdminCall& call, EntryId id);

RevertHooks RevertHooksOf(const AdminCall& call);

// Takes the command over, once its worker has found that it is about an act.
void RevertWholeAct(const AdminCall& call, const RevertRequest& request,
                    std::shared_ptr<ActRevert> act, std::uint64_t reverts_before);

}  // namespace shardkeep::detail
