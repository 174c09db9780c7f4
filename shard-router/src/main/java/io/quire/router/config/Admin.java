package io.quire.router.config;

import java.util.Optional;

/**
 * What the map says about watching the gateway.
 *
 * @param address where the console, the metrics and the health check are served
 * @param named whether the map gives the address, so that no other will do
 * @param slowMillis the time from which a statement is logged as slow
 */
public record Admin(Endpoint address, boolean named, long slowMillis) {
  private static final Endpoint DEFAULT_ADDRESS = new Endpoint("127.0.0.1", 9307);
  private static final long DEFAULT_SLOW_MILLIS = 1000;
  private static final long DAY_MILLIS = 86_400_000;

  static Admin read(Section map) {
    Optional<Endpoint> address = map.find("admin").map(Addresses::listener);
    return new Admin(
        address.orElse(DEFAULT_ADDRESS),
        address.isPresent(),
        map.find("slow_millis")
            .map(value -> value.number(0, DAY_MILLIS))
            .orElse(DEFAULT_SLOW_MILLIS));
  }
}
