#include "mpi/request/slot_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

namespace shoal::mpi {
namespace {

constexpr std::size_t object_bytes = 203;

TEST(SlotPool, ObjectsNeverOverlap) {
  SlotPool pool(object_bytes);
  std::mt19937 random(1);
  std::vector<std::pair<unsigned char*, unsigned char>> objects;
  for (const std::size_t wanted : {5000, 100, 9000, 3000, 3001, 0}) {
    while (objects.size() < wanted) {
      const auto& [object, mark] =
          objects.emplace_back(static_cast<unsigned char*>(pool.take()), random());
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(object) % alignof(void*), 0U);
      std::memset(object, mark, object_bytes);
    }
    std::shuffle(objects.begin(), objects.end(), random);
    for (; objects.size() > wanted; objects.pop_back()) {
      const auto [object, mark] = objects.back();
      ASSERT_EQ(std::count(object, object + object_bytes, mark), std::ptrdiff_t{object_bytes});
      SlotPool::give_back(object);
    }
  }
}

TEST(SlotPool, ReusesHolesAndGivesABurstBack) {
  SlotPool pool(object_bytes);
  std::vector<void*> objects(100'000);
  for (void*& object : objects) object = pool.take();
  const std::size_t peak_bytes = pool.mapped_bytes();
  EXPECT_LT(peak_bytes, objects.size() * (object_bytes + 20));

  for (std::size_t i = 0; i < objects.size(); i += 2) SlotPool::give_back(objects[i]);
  for (std::size_t i = 0; i < objects.size(); i += 2) objects[i] = pool.take();
  EXPECT_EQ(pool.mapped_bytes(), peak_bytes);

  for (void* object : objects) SlotPool::give_back(object);
  EXPECT_LT(pool.mapped_bytes(), std::size_t{5} << 20);
}

}  // namespace
}  // namespace shoal::mpi
