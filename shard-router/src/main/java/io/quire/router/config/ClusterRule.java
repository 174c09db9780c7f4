package io.quire.router.config;

import java.util.List;
import java.util.Set;

/**
 * The entry {@code cluster}.
 *
 * @param bind where this gateway listens for the others, and how they reach it
 * @param members where it looks for them
 * @param line where the map gives {@code bind}
 */
public record ClusterRule(String name, Endpoint bind, List<Endpoint> members, SourceLocation line) {
  private static final Set<String> EVERY_INTERFACE = Set.of("0.0.0.0", "::");

  static ClusterRule read(ConfigValue value) {
    Section cluster = Section.of(value, List.of("name", "bind", "members"));
    String name = cluster.find("name").map(ConfigValue::name).orElse("quire");
    ConfigValue bind = cluster.require("bind", "Give this gateway's address, as in 10.0.0.1:5701.");
    ConfigValue members = cluster.require("members", "List the bind addresses of the gateways.");
    return new ClusterRule(
        name,
        address(bind),
        members.items().stream().map(ClusterRule::address).toList(),
        bind.line());
  }

  private static Endpoint address(ConfigValue value) {
    Endpoint address = Addresses.listener(value);
    if (address.port() == 0 || EVERY_INTERFACE.contains(address.host())) {
      throw value.refuse(
          "Other gateways cannot connect to this address.",
          "Name one private interface and a fixed port, as in 10.0.0.1:5701.");
    }
    return address;
  }
}
