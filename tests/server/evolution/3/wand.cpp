#include "wand.h"

void Staff::Serialize(shardkeep::GenericWriter& w) const {
  Item::Serialize(w);
  switch (w.Version(2)) {
    case 0:
      w.Retired<int>("charges");
      w.Retired<bool>("cursed");
      return;
    case 1:
      w.Retired<int>("charges");
      break;
    default:
      w.Write(charges_);
  }
  w.Write(aura_);
}
