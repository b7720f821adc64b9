// Everything needed to write a persistent type. To run a world of them, see database.h.
#pragma once

#include <shardkeep/persist/boxed.h>
#include <shardkeep/persist/bytes.h>
#include <shardkeep/persist/converter.h>
#include <shardkeep/persist/entity.h>
#include <shardkeep/persist/error.h>
#include <shardkeep/persist/generic_reader.h>
#include <shardkeep/persist/generic_writer.h>
#include <shardkeep/persist/id.h>
#include <shardkeep/persist/owned.h>
#include <shardkeep/persist/persistent.h>
#include <shardkeep/persist/point.h>
#include <shardkeep/persist/prop.h>
#include <shardkeep/persist/ref.h>
#include <shardkeep/persist/time.h>
#include <shardkeep/persist/upgrade.h>
