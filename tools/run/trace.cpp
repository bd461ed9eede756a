#include "places/place_text.hpp"
#include "run/json.hpp"

#include <nlohmann/json.hpp>

#include <tuple>

namespace capgraph::detail {
namespace {

using Json = nlohmann::json;
using Kind = TimelineEvent::Kind;

/// A thread has one of each, since a send may lie inside a call, or beside the next gathering.
enum class Track : unsigned char { calls, gathering, sending };
constexpr std::array<const char*, 3> track_names = {"calls and waits", "gathering", "sending"};

struct Slice {
  std::int64_t start;
  std::int64_t end;
  const TimelineEvent* event;
};

using TrackKey = std::tuple<std::uint16_t, std::int32_t, Track>;

std::map<TrackKey, std::vector<Slice>> sort_into_tracks(const RunLog& log) {
  std::map<TrackKey, std::vector<Slice>> tracks;
  for (std::size_t i = 0; i < std::min<std::size_t>(log.event_count, log.events.size()); ++i) {
    const TimelineEvent& event = log.events[i];
    const auto add = [&](Track track, std::int64_t start, std::int64_t end) {
      tracks[{event.process, event.thread, track}].push_back({start, end, &event});
    };
    if (event.kind == Kind::none) continue;
    add(event.kind == Kind::call ? Track::calls : Track::sending, event.start, event.end);
    if (event.gathering > 0) add(Track::gathering, event.start - event.gathering, event.start);
  }
  for (auto& track : tracks) {
    std::vector<Slice>& slices = track.second;
    std::stable_sort(slices.begin(), slices.end(),
                     [](const Slice& a, const Slice& b) { return a.start < b.start; });
    // A segment's gathering counts until the sender takes it, when the next has begun.
    for (std::size_t i = 1; i < slices.size(); ++i) {
      slices[i - 1].end = std::min(slices[i - 1].end, slices[i].start);
    }
  }
  return tracks;
}

/// The name and the arguments of a slice.
class Labels {
 public:
  explicit Labels(const Places& places) {
    for (const CostlyPlace& place : places.of_site) {
      of_site_.push_back({{"name", place.call},
                          {"cat", place.waits ? "waiting" : "call"},
                          {"args", {{"place", to_text(place.origin)}}}});
    }
  }

  [[nodiscard]] Json of(const TimelineEvent& event, Track track) const {
    if (track == Track::calls) {
      return event.number < of_site_.size() ? of_site_[event.number] : Json{{"name", "a call"}};
    }
    if (track == Track::gathering) {
      return {{"name", "gather"}, {"cat", "gathering"}, {"args", {{"kernels", event.number}}}};
    }
    const char* name = event.built ? "build and send" : "send";
    if (event.kind == Kind::one_by_one) name = "send one by one";
    if (event.kind == Kind::plain_launches) name = "plain launches";
    return {{"name", name},
            {"cat", "sending"},
            {"args", {{"kernels", event.number}, {"patched", event.patched}}}};
  }

 private:
  std::vector<Json> of_site_;
};

double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

}  // namespace

std::string to_trace(const Report& report) {
  const RunLog& log = report.file.log();
  const std::map<TrackKey, std::vector<Slice>> tracks = sort_into_tracks(log);
  std::int64_t origin = INT64_MAX;
  for (const auto& track : tracks) origin = std::min(origin, track.second.front().start);

  // As one object, the events would take twenty times the memory.
  std::string events;
  const auto add = [&](const Json& event) {
    events += (events.empty() ? "\n" : ",\n") +
              event.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  int id = 0;
  for (const ProcessReport& process : report.processes) {
    const int pid = process.log->pid;
    const Labels labels(process.places);
    add({{"ph", "M"},
         {"name", "process_name"},
         {"pid", pid},
         {"args", {{"name", title_of(*process.log)}}}});
    for (const auto& [key, slices] : tracks) {
      const auto [index, thread, track] = key;
      if (index != process.log - log.processes.data()) continue;
      const std::string name = "thread " + std::to_string(thread) + ": " +
                               track_names.at(static_cast<std::size_t>(track));
      add({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", pid},
           {"tid", ++id},
           {"args", {{"name", name}}}});
      for (const Slice& slice : slices) {
        Json event = labels.of(*slice.event, track);
        event["ph"] = "X";
        event["pid"] = pid;
        event["tid"] = id;
        event["ts"] = microseconds(slice.start - origin);
        event["dur"] = microseconds(slice.end - slice.start);
        add(event);
      }
    }
  }
  const Json about = {{"truncated", log.event_count > log.events.size()}};
  return R"({"displayTimeUnit":"ns","otherData":)" + about.dump() + R"(,"traceEvents":[)" + events +
         "\n]}\n";
}

}  // namespace capgraph::detail
