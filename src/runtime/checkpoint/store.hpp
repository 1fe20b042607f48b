// The store: the one folder that Shoal adds to the user's, with saves, builds and the pool in it.
//
// Locks are bytes of its `lock` file, and end with their process. The first byte is the writer's.
// Each save and build has a byte of its own, which a job that was restarted from it holds.
#pragma once

#include <vector>

#include "runtime/checkpoint/disk.hpp"

namespace shoal::runtime::checkpoint {

// Keeps the save or build at `entry` from being cleared away while the descriptor is open.
Fd hold_in_store(const Path& entry);

// The right to write a checkpoint into a folder.
class Store {
 public:
  // Makes what is missing. Throws an Error if another job is writing there.
  explicit Store(const Path& folder);
  // Unless the folder has a checkpoint by now, this removes what the constructor made.
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  const Path& folder() const { return folder_; }
  const Path& path() const { return path_; }
  Path make_save() const;
  // Removes the saves, builds and pooled files that neither the manifest nor a running job needs.
  // What cannot be removed stays for the next time.
  void sweep() const noexcept;

 private:
  void make_folders();
  void take_lock();
  void remove_empty_folders() const;
  void sweep_or_throw() const;

  Path folder_;
  Path path_;
  std::vector<Path> made_;  // the user's folder and those above, from the innermost
  Fd lock_;
};

}  // namespace shoal::runtime::checkpoint
