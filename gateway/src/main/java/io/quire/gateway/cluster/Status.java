package io.quire.gateway.cluster;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What a gateway tells the others each second.
 *
 * @param jobs the background jobs that its map gives it
 */
record Status(String address, String listen, boolean well, int clients, Set<String> jobs) {
  static Status of(JsonObject json) {
    return new Status(
        json.getString("address"),
        json.getString("listen"),
        json.getBoolean("well"),
        json.getInteger("clients"),
        json.getJsonArray("jobs").stream().map(String::valueOf).collect(Collectors.toSet()));
  }

  JsonObject json() {
    return JsonObject.of(
        "address",
        address,
        "listen",
        listen,
        "well",
        well,
        "clients",
        clients,
        "jobs",
        new JsonArray(List.copyOf(jobs)));
  }

  Member member(boolean self, boolean heard) {
    Member.Health health = well ? Member.Health.SERVING : Member.Health.UNWELL;
    return new Member(
        address, listen, self, heard ? health : Member.Health.ABSENT, heard ? clients : 0);
  }
}
