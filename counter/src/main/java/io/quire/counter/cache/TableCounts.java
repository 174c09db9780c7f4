package io.quire.counter.cache;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalResult;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * One statement's counts, table by table. In Redis a query has a hash with a field for each
 * physical table, and a further hash for every 64 of those.
 */
final class TableCounts {
  private static final int FIELDS = 64;

  private final CacheTiers tiers;
  private final CacheKey subject;
  private final Scan scan;
  private final Execution execution;

  /** What Redis gave, by position. It is believed only if its seal opens. */
  private final Map<Integer, byte[]> offered = new HashMap<>();

  private final Map<Integer, byte[]> known = new HashMap<>();
  private final Map<Digest, TableShard> versioned = new LinkedHashMap<>();
  private Usage.Outcome outcome = Usage.Outcome.LOCAL;
  private int warnings;

  TableCounts(CacheTiers tiers, CacheKey subject, Scan scan, Execution execution) {
    this.tiers = tiers;
    this.subject = subject;
    this.scan = scan;
    this.execution = execution;
  }

  /** Needs no versions, so it can be done before any server's connection is taken. */
  Future<?> askRedis(boolean mayLag) {
    Map<String, List<TableShard>> hashes =
        scan.parts().stream()
            .collect(Collectors.groupingBy(this::key, LinkedHashMap::new, Collectors.toList()));
    List<Request> requests = new ArrayList<>();
    hashes.forEach(
        (key, parts) -> {
          Request fields = Request.cmd(Command.HMGET).arg(key);
          parts.forEach(part -> fields.arg(part.position()));
          requests.add(fields);
        });
    return tiers
        .read(execution, hashes.keySet(), mayLag, requests)
        .onSuccess(
            replies -> {
              Iterator<List<TableShard>> asked = hashes.values().iterator();
              for (Response reply : replies) {
                List<TableShard> parts = asked.next();
                for (int i = 0; i < parts.size(); i++) {
                  if (reply.get(i) != null) {
                    offered.put(parts.get(i).position(), reply.get(i).toBytes());
                  }
                }
              }
            });
  }

  /**
   * Adds all tables' counts to the totals, scanning those for which no entry holds in this
   * snapshot.
   */
  Future<Ok> addTo(
      long[] totals,
      Map<Integer, String> versions,
      SingleFlight singleFlight,
      Connections connections,
      LogicalResult result) {
    List<TableShard> unversioned = new ArrayList<>();
    for (TableShard part : scan.parts()) {
      String version = versions.get(part.position());
      if (version == null) {
        unversioned.add(part);
      } else {
        versioned.put(subject.at(part, version), part);
      }
    }
    return singleFlight
        .meet(new Need(connections, result), execution)
        .compose(ignored -> scan(unversioned, connections, result))
        .map(
            ignored -> {
              for (byte[] content : known.values()) {
                long[] counts = Numbers.unpack(content);
                Arrays.setAll(totals, item -> totals[item] + counts[item]);
              }
              tiers.note(subject, outcome);
              if (outcome == Usage.Outcome.LOCAL && tiers.usage().takeRenewal(subject)) {
                share(versioned.keySet());
              }
              return Ok.withWarnings(warnings);
            });
  }

  /** The sum of the first count, if an entry holds for each table. Scans nothing. */
  Future<OptionalLong> known(Map<Integer, String> versions) {
    if (versions.size() < scan.parts().size()) {
      return Future.succeededFuture(OptionalLong.empty());
    }
    Supplier<Boolean> found =
        () ->
            scan.parts().stream()
                .allMatch(
                    part ->
                        find(
                            subject.at(part, requireNonNull(versions.get(part.position()))),
                            part.position()));
    Future<Boolean> all =
        found.get() ? Future.succeededFuture(true) : askRedis(true).map(ignored -> found.get());
    return all.map(
        whole ->
            whole
                ? OptionalLong.of(
                    known.values().stream().mapToLong(each -> Numbers.unpack(each)[0]).sum())
                : OptionalLong.empty());
  }

  /**
   * Says for each table whether its count may be kept. A later reader would miss the warnings of
   * one that had any.
   */
  private Future<List<Boolean>> scan(
      List<TableShard> parts, Connections connections, LogicalResult result) {
    execution.admit(scan.over(parts));
    return Steps.together(
        parts,
        part -> {
          outcome = Usage.Outcome.MISS;
          long[] counts = new long[scan.select().items().size()];
          return new ScanCount(scan.over(List.of(part)))
              .addTo(counts, connections, result)
              .map(
                  ok -> {
                    known.put(part.position(), Numbers.pack(counts));
                    warnings += ok.warnings();
                    return ok.warnings() == 0;
                  });
        });
  }

  private void share(Collection<Digest> seals) {
    Map<String, Request> changes = new HashMap<>();
    for (Digest seal : seals) {
      TableShard part = part(seal);
      byte[] sealed = tiers.sign(seal, content(seal));
      if (sealed.length <= CacheTiers.COMPACT_BYTES) {
        changes
            .computeIfAbsent(key(part), key -> Request.cmd(Command.HSET).arg(key))
            .arg(part.position())
            .arg(sealed);
      }
    }
    changes.forEach(tiers::write);
  }

  private TableShard part(Digest seal) {
    return requireNonNull(versioned.get(seal));
  }

  private byte[] content(Digest seal) {
    return requireNonNull(known.get(part(seal).position()));
  }

  private String key(TableShard part) {
    return subject.key(Integer.toString(part.position() / FIELDS));
  }

  private boolean find(Digest seal, int position) {
    byte[] content = tiers.local(seal);
    byte[] sealed = offered.remove(position);
    if (content == null && sealed != null) {
      content = tiers.verify(seal, sealed);
      if (content != null) {
        tiers.keepLocally(seal, content);
        outcome = outcome == Usage.Outcome.LOCAL ? Usage.Outcome.REDIS : outcome;
      }
    }
    if (content != null) {
      known.put(position, content);
    }
    return content != null;
  }

  private final class Need implements SingleFlight.Need {
    private final Connections connections;
    private final LogicalResult result;

    Need(Connections connections, LogicalResult result) {
      this.connections = connections;
      this.result = result;
    }

    @Override
    public CacheKey subject() {
      return subject;
    }

    @Override
    public List<Digest> missing() {
      List<Digest> missing = new ArrayList<>();
      versioned.forEach(
          (seal, part) -> {
            if (!known.containsKey(part.position()) && !find(seal, part.position())) {
              missing.add(seal);
            }
          });
      return missing;
    }

    @Override
    public Future<?> askRedis() {
      return TableCounts.this.askRedis(false);
    }

    @Override
    public Future<?> compute(List<Digest> seals) {
      return scan(seals.stream().map(TableCounts.this::part).toList(), connections, result)
          .map(
              fit -> {
                List<Digest> kept =
                    IntStream.range(0, seals.size()).filter(fit::get).mapToObj(seals::get).toList();
                kept.forEach(seal -> tiers.keepLocally(seal, content(seal)));
                share(kept);
                return kept;
              });
    }
  }
}
