package io.quire.gateway.server;

import io.quire.protocol.error.Errors;
import io.quire.router.config.ClusterRule;
import io.quire.router.config.ShardMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What a running gateway cannot take over from a new map. */
record MapChange(ShardMap started, ShardMap wanted) {
  /** Refuses what its clients could not go on with. */
  void requirePossible() {
    if (!wanted.home().name().equals(started.home().name())) {
      throw wanted
          .home()
          .line()
          .refuse(
              "Clients are connected to the database " + started.home().name() + ".",
              "Restart the gateway to serve another.");
    }
    if (wanted.readOnly() != started.readOnly()) {
      throw Errors.unsupported("changing read_only in a running gateway", "Restart it.");
    }
  }

  /** A notice for each key that keeps its old value. */
  List<String> notices() {
    Map<String, Function<ShardMap, Object>> fixed = new LinkedHashMap<>();
    fixed.put("listen", ShardMap::listen);
    fixed.put("admin", map -> map.admin().address());
    fixed.put("cluster", MapChange::cluster);
    return fixed.entrySet().stream()
        .filter(key -> !key.getValue().apply(started).equals(key.getValue().apply(wanted)))
        .map(key -> "The change of " + key.getKey() + " needs a restart.")
        .toList();
  }

  private static Object cluster(ShardMap map) {
    ClusterRule rule = map.cluster();
    return rule == null ? List.of() : List.of(rule.name(), rule.bind(), rule.members());
  }
}
