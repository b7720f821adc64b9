#include "deploy/dialogue.h"

namespace shardkeep::detail {
namespace {

class MessageWriter : public OwningEncoder {
 public:
  void Descriptor(int descriptor) {
    Varint(descriptor >= 0 ? 1 : 0);
    if (descriptor >= 0) descriptors_.push_back(descriptor);
  }

  void Texts(const std::set<std::string>& texts) {
    Varint(texts.size());
    for (const std::string& text : texts) Text(text);
  }

  void Parts(const std::vector<HandedOver>& parts) {
    Varint(parts.size());
    for (const HandedOver& part : parts) {
      Descriptor(part.descriptor);
      Text(AsText(part.bytes));
    }
  }

  Channel::Message As(Word word) {
    return {static_cast<std::uint8_t>(word), std::string(AsText(Bytes())), descriptors_};
  }

 private:
  std::vector<int> descriptors_;
};

class MessageReader : public Decoder {
 public:
  explicit MessageReader(const Channel::Message& message)
      : Decoder(AsBytes(message.bytes)), descriptors_(message.descriptors) {}

  int Descriptor() { return Varint() != 0 ? descriptors_.at(next_++) : -1; }
  std::string String() { return std::string(Text()); }

  std::set<std::string> Texts() {
    std::set<std::string> texts;
    for (std::size_t count = Count(); count > 0; --count) texts.insert(String());
    return texts;
  }

  std::vector<HandedOver> Parts() {
    std::vector<HandedOver> parts(Count());
    for (HandedOver& part : parts) {
      part.descriptor = Descriptor();
      const ByteSpan bytes = AsBytes(Text());
      part.bytes.assign(bytes.begin(), bytes.end());
    }
    return parts;
  }

 private:
  const std::vector<int>& descriptors_;
  std::size_t next_ = 0;
};

}  // namespace

Channel::Message Offer::Format() const {
  MessageWriter out;
  out.Text(directory);
  out.Text(players_address);
  out.Text(metrics_address);
  out.Texts(flags);
  out.Descriptor(standard_error);
  return out.As(Word::kOffer);
}

Offer Offer::Parse(const Channel::Message& message) {
  MessageReader in(message);
  return {in.String(), in.String(), in.String(), in.Texts(), in.Descriptor()};
}

Channel::Message Bequest::Format() const {
  MessageWriter out;
  out.Text(legacy);
  out.Varint(last_generation);
  out.Varint(held_timers.size());
  for (const Timer& timer : held_timers) {
    out.Id(timer.owner);
    out.Text(timer.name);
    out.Text(timer.cause);
  }
  out.Texts(destinations);
  out.Varint(has_reloaded ? 1 : 0);
  out.Descriptor(admin_socket);
  out.Descriptor(metrics_socket);
  out.Parts(of_players);
  out.Parts(of_game);
  return out.As(Word::kBequest);
}

Bequest Bequest::Parse(const Channel::Message& message) {
  MessageReader in(message);
  Bequest bequest;
  bequest.legacy = in.String();
  bequest.last_generation = in.Varint32();
  bequest.held_timers.resize(in.Count());
  for (Timer& timer : bequest.held_timers) timer = {in.Id(), in.String(), in.String()};
  bequest.destinations = in.Texts();
  bequest.has_reloaded = in.Varint() != 0;
  bequest.admin_socket = in.Descriptor();
  bequest.metrics_socket = in.Descriptor();
  bequest.of_players = in.Parts();
  bequest.of_game = in.Parts();
  in.ExpectEnd();
  return bequest;
}

}  // namespace shardkeep::detail
