// Has one process of a deploy die, fail or hang at a chosen step. A step is a hook of the game, or
// a system call by which the two builds talk, lock or save.
//
// The file "fault" in the folder $MARKET_HOME says where, as in "new hang 7". The step's name is
// then written to "reached". Each process adds its ID to "processes" there.
#pragma once

void ReadFault();

// Throws if that step is to fail.
void StepInHook(const char* name);
