#include "run/json.hpp"

#include "places/place_text.hpp"

#include <nlohmann/json.hpp>

namespace capgraph::detail {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }
Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json or_null(std::uint64_t number) { return number == 0 ? Json() : Json(number); }

Json json_of(const Origin& origin) {
  const SourceLine& source = origin.place.source;
  return {{"file", or_null(source.file)},
          {"line", or_null(source.line)},
          {"function", or_null(source.function)},
          {"binary", or_null(origin.place.binary)}};
}

Json json_of(const CostlyPlace& place) {
  constexpr std::array<const char*, 5> directions = {"", "device to host", "host to device",
                                                     "device to device", "host to host"};
  Json json = json_of(place.origin);
  json.update({{"call", place.call},
               {"through", or_null(place.origin.through)},
               {"direction", or_null(directions.at(static_cast<std::size_t>(place.direction)))},
               {"least_bytes", or_null(place.least_bytes)},
               {"most_bytes", or_null(place.most_bytes)},
               {"cause", or_null(place.cause)},
               {"count", place.count},
               {"blocked_seconds", seconds(place.spent_ns)},
               {"called_from", Json::array()}});
  for (const auto& [file, line] : place.callers) {
    json["called_from"].push_back({{"file", file}, {"line", line}});
  }
  return json;
}

Json json_of(const PlaceGroup& group) {
  Json json = json_of(group.places.front());
  json.update({{"estimated_saving_seconds", seconds(group.saving_ns)},
               {"try", what_to_try(group)},
               {"together_with", Json::array()}});
  for (std::size_t i = 1; i < group.places.size(); ++i) {
    json["together_with"].push_back(json_of(group.places[i]));
  }
  return json;
}

Json json_of(const ProcessCounts& counts) {
  const SharedTally& tally = counts.tally;
  return {{"launches", tally[Count::launches]},
          {"launches_in_graphs", tally[Count::launches_in_graphs]},
          {"graphs", tally[Count::graphs]},
          {"joined_transfers", tally[Count::joined_transfers]},
          {"skipped_waits", tally[Count::skipped_waits]},
          {"span_seconds", seconds(span_of(counts))},
          {"waiting_seconds", seconds(static_cast<std::uint64_t>(counts.waiting))},
          {"sending_seconds", seconds(tally[Count::building_ns] + tally[Count::patching_ns] +
                                      tally[Count::launching_ns])},
          {"reasons", reasons_of(counts)}};
}

Json json_of(const ProcessReport& process) {
  const ProcessLog& log = *process.log;
  Json json = {
      {"name", log.name.read()}, {"pid", log.pid.load()}, {"rank", or_null(log.rank.read())}};
  json.update(json_of(log.counts));
  json["skip_waits_saving_seconds"] =
      process.suggests_skipping ? Json(seconds(process.places.skippable_ns)) : Json();
  json["without_graphs"] = json["places"] = Json::array();
  for (const UnheldLaunches& unheld : process.places.unheld) {
    json["without_graphs"].push_back({{"reason", unheld.reason},
                                      {"launches", unheld.count},
                                      {"most_at", json_of(unheld.commonest)}});
  }
  for (const PlaceGroup& group : process.places.groups) json["places"].push_back(json_of(group));
  return json;
}

Json json_of(const Report& report) {
  Json json = {{"note", or_null(report.why_empty)}, {"processes", Json::array()}};
  for (const ProcessReport& process : report.processes) {
    json["processes"].push_back(json_of(process));
  }
  const RunLog& log = report.file.log();
  json["other_processes"] =
      log.process_count > report.file.processes().size() ? json_of(log.others) : Json();
  return json;
}

Json json_of(const PairedTimes& times) {
  const Ratio ratio = ratio_of(times);
  return {{"ratio", ratio.value},
          {"deviation", ratio.deviation},
          {"verdict", to_text(ratio.verdict)},
          {"plain_seconds", times.plain},
          {"graph_seconds", times.with_graphs}};
}

Json json_of(const Comparison& comparison) {
  const OutputComparison& output = comparison.output;
  Json difference;
  if (const auto& first = output.difference) {
    difference = {{"line", first->line},
                  {"plain", first->plain ? Json(*first->plain) : Json()},
                  {"graphs", first->with_graphs ? Json(*first->with_graphs) : Json()}};
  }
  return {{"verdict", to_text(comparison.verdict())},
          {"whole_process", json_of(comparison.whole)},
          {"span", comparison.span ? json_of(*comparison.span) : Json()},
          {"exit_status",
           {{"equal", comparison.has_equal_statuses()},
            {"plain", comparison.plain_statuses},
            {"graphs", comparison.statuses_with_graphs}}},
          {"output",
           {{"equal", !output.difference},
            {"compared_lines", output.compared_lines},
            {"varying_lines", output.varying_lines},
            {"first_difference", difference}}},
          {"notes", comparison.remarks}};
}

}  // namespace

std::string to_json(const RunOptions& options, const Report* report, const Comparison* comparison) {
  Json json = {{"version", 1},
               {"command", Json::array()},
               {"skip_waits", options.skip_waits},
               {"only_marked", options.only_marked}};
  for (char** word = options.command; *word != nullptr; ++word) json["command"].push_back(*word);
  if (report != nullptr) json["report"] = json_of(*report);
  if (comparison != nullptr) json["comparison"] = json_of(*comparison);
  return dump(json, 2) + "\n";
}

}  // namespace capgraph::detail
