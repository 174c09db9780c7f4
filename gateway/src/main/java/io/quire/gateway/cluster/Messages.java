package io.quire.gateway.cluster;

import io.quire.control.lease.GatewayIdentity;
import io.quire.gateway.session.Sessions;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The questions that gateways put to each other, and this gateway's answers. */
record Messages(Sessions sessions, GatewayIdentity identity, Supplier<Status> status) {
  private static final String KIND = "kind";

  /** Bounds an answer however many clients are running long statements. */
  private static final int MOST_CHARACTERS = 1 << 22;

  static JsonObject askStatus() {
    return JsonObject.of(KIND, "status");
  }

  static JsonObject askToLook() {
    return JsonObject.of(KIND, "look");
  }

  static JsonObject askProcesses(String user, int longestText) {
    return JsonObject.of(KIND, "processes", "user", user, "longest", longestText);
  }

  static JsonObject askToKill(long id, String user, boolean queryOnly) {
    return JsonObject.of(KIND, "kill", "id", id, "user", user, "query", queryOnly);
  }

  static List<Sessions.Listed> processes(JsonObject answer) {
    JsonArray all = answer.getJsonArray("processes");
    return IntStream.range(0, all.size())
        .mapToObj(all::getJsonArray)
        .map(
            each ->
                new Sessions.Listed(
                    each.getLong(0), each.getString(1), each.getLong(2), each.getString(3)))
        .toList();
  }

  static Sessions.Verdict verdict(JsonObject answer) {
    return Sessions.Verdict.valueOf(answer.getString("verdict"));
  }

  JsonObject answer(JsonObject question) {
    return switch (question.getString(KIND, "")) {
      case "status" -> status.get().json();
      case "look" -> {
        identity.wake();
        yield JsonObject.of();
      }
      case "processes" -> processes(question.getString("user"), question.getInteger("longest"));
      case "kill" ->
          JsonObject.of(
              "verdict",
              sessions
                  .kill(
                      question.getLong("id"),
                      question.getString("user"),
                      question.getBoolean("query"))
                  .name());
      default -> JsonObject.of();
    };
  }

  private JsonObject processes(String user, int longestText) {
    JsonArray all = new JsonArray();
    int longest = Math.min(longestText, MOST_CHARACTERS / Math.max(1, status.get().clients()));
    for (Sessions.Listed each : sessions.processes(user, longest)) {
      all.add(
          new JsonArray()
              .add(each.id())
              .add(each.host())
              .add(each.seconds())
              .add(each.statement()));
    }
    return JsonObject.of("processes", all);
  }
}
