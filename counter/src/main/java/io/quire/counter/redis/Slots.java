package io.quire.counter.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.config.Endpoint;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Which nodes hold which of Redis Cluster's hash slots. */
record Slots(List<Range> ranges) {
  static final Slots NONE = new Slots(List.of());

  private static final int COUNT = 16_384;
  private static final int CRC16_POLYNOMIAL = 0x1021;

  /** Slots from the first to the last, and their nodes with the master first. */
  record Range(int first, int last, List<Endpoint> nodes) {}

  static Slots allOn(Endpoint server) {
    return new Slots(List.of(new Range(0, COUNT - 1, List.of(server))));
  }

  /**
   * From the reply to CLUSTER SLOTS, in which a node without a host shares that of the node that
   * was asked.
   */
  static Slots parse(Response reply, Endpoint asked) {
    List<Range> ranges = new ArrayList<>();
    for (Response range : reply) {
      List<Endpoint> nodes = new ArrayList<>();
      for (int i = 2; i < range.size(); i++) {
        String host = Objects.toString(range.get(i).get(0), "");
        nodes.add(
            new Endpoint(host.isEmpty() ? asked.host() : host, range.get(i).get(1).toInteger()));
      }
      ranges.add(new Range(range.get(0).toInteger(), range.get(1).toInteger(), List.copyOf(nodes)));
    }
    return new Slots(List.copyOf(ranges));
  }

  /** The master first. Empty if no node is known to hold the key. */
  List<Endpoint> holders(String key) {
    int slot = of(key);
    for (Range range : ranges) {
      if (range.first <= slot && slot <= range.last) {
        return range.nodes;
      }
    }
    return List.of();
  }

  boolean isMaster(Endpoint node) {
    return ranges.stream().anyMatch(range -> range.nodes.indexOf(node) == 0);
  }

  List<Endpoint> nodes() {
    return ranges.stream().flatMap(range -> range.nodes.stream()).distinct().toList();
  }

  /** Only what stands in a key's first braces is hashed, if anything does. */
  private static int of(String key) {
    int open = key.indexOf('{');
    int close = key.indexOf('}', open + 1);
    int crc = 0;
    for (byte next :
        (open >= 0 && close > open + 1 ? key.substring(open + 1, close) : key).getBytes(UTF_8)) {
      crc ^= (next & 0xff) << 8;
      for (int bit = 0; bit < 8; bit++) {
        crc = ((crc << 1) ^ ((crc & 0x8000) == 0 ? 0 : CRC16_POLYNOMIAL)) & 0xffff;
      }
    }
    return crc % COUNT;
  }
}
