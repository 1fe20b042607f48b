// What the engine of a process that is replaced leaves to its successor: the unmatched messages,
// and what it owes its peers. It is a row of control frames, with no pointer in it.
#pragma once

#include <string>
#include <string_view>

namespace shoal::engine {

class Core;

// What the program must finish first, in words that complete "rank N ..."; or null.
const char* unfinished_business(Core& core);

// The engine must be held and quiet, with no unfinished business. It can go on afterwards.
void bequeath(Core& core, std::string& row);

// Into a new engine with the same id, before it listens.
void inherit(Core& core, std::string_view& row);

}  // namespace shoal::engine
