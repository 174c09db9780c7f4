package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.Server;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads a run's sources where each statement has a snapshot of its own, so that all rows of a
 * server must come from one statement.
 *
 * <p>The keys that narrow a source are therefore read beforehand, and may be out of date. Too many
 * do no harm. So the rows count if they have no key beyond those, and are otherwise read again.
 */
final class OneStatementLoad {
  /** After this many, keys that still change no longer narrow anything. */
  private static final int MOST_ATTEMPTS = 20;

  private final Gather plan;
  private final GatheredRows rows;
  private final Execution execution;
  private final Execution reading;
  private final List<Step> steps = new ArrayList<>();
  private final Set<KeySet> changed = new HashSet<>();
  private final List<PartnerKeys.Answer> partnerKeys = new ArrayList<>();
  private boolean searched;
  private boolean repeats;
  private boolean done;
  private int attempts;
  private Diagnostics raised = new Diagnostics();
  private int warnings;

  /** Takes all sources from the order but plain tables under LOCK TABLES. */
  OneStatementLoad(Gather plan, LoadOrder order, GatheredRows rows, Execution execution) {
    this.plan = plan;
    this.rows = rows;
    this.execution = execution;
    this.reading = plan.reading(execution);
    Predicate<GatherInput> taken =
        input -> input.scan() != null || !execution.transactions().hasLockedTables();
    for (var next = order.next(taken); next.isPresent(); next = order.next(taken)) {
      Step step = new Step(next.get());
      order.readyLinks(step.input).forEach(step::follow);
      steps.add(step);
      order.noteLoaded(step.input);
    }
  }

  boolean isDone() {
    return done;
  }

  /**
   * Once it is done, gives the client the warnings that only the shards raised, and their number. A
   * server does not say which source raised one, so home may repeat some.
   */
  int passOnWarnings() {
    if (steps.stream().allMatch(Step::isFilteredAgain)) {
      return 0;
    }
    execution.diagnostics().absorb(raised);
    return warnings;
  }

  /** Reads all sources once, and keeps their rows if it is then done. */
  Future<?> attempt(Connections connections) {
    Execution own = reading.on(connections);
    attempts++;
    return (searched ? Future.succeededFuture() : searchKeys(connections, own))
        .compose(ignored -> readAll(connections, own))
        .compose(
            ignored -> {
              done = searched && !repeats && changed.isEmpty();
              if (attempts >= MOST_ATTEMPTS) {
                changed.forEach(KeySet::giveUp);
              }
              return (done ? rows.settle() : rows.clear()).mapEmpty();
            });
  }

  private Future<?> searchKeys(Connections connections, Execution own) {
    searched = true;
    partnerKeys.clear();
    return Steps.inTurn(
        steps,
        step ->
            step.askPartners(own)
                .compose(
                    ignored -> {
                      repeats = !step.provided.isEmpty();
                      return Steps.repeat(() -> repeats, () -> search(step, connections, own));
                    }));
  }

  private Future<?> search(Step step, Connections connections, Execution own) {
    repeats = false;
    UnionRead read = new UnionRead(plan.tokens(), execution);
    return step.addTo(read, position -> RowSink.DISCARD, own)
        .compose(
            finish ->
                read.send((server, sql, sink) -> connections.to(server).query(sql, sink))
                    .map(ignored -> finish(List.of(finish))));
  }

  private Future<?> readAll(Connections connections, Execution own) {
    changed.clear();
    raised = new Diagnostics();
    warnings = 0;
    repeats = false;
    UnionRead read = new UnionRead(plan.tokens(), execution);
    List<Runnable> finishes = new ArrayList<>();
    return Steps.inTurn(
            steps,
            step ->
                step.addTo(read, rows.loader(step.input.source())::sink, own).map(finishes::add))
        .compose(ignored -> Steps.inTurn(partnerKeys, answer -> askAgain(answer, read, own)))
        .compose(ignored -> read.send((server, sql, sink) -> send(connections, server, sql, sink)))
        .map(ignored -> finish(finishes));
  }

  private static @Nullable Void finish(List<Runnable> finishes) {
    finishes.forEach(Runnable::run);
    return null;
  }

  private Future<?> askAgain(PartnerKeys.Answer answer, UnionRead read, Execution own) {
    int[] count = {0};
    RowSink check = row -> searched &= !answer.keys().add(row) && ++count[0] <= answer.most();
    return plan.replan(answer.partner(), List.of(answer.query()), own)
        .map(inputs -> read.add(inputs.get(0), position -> check));
  }

  private Future<Ok> send(Connections connections, Server server, byte[] sql, RowSink sink) {
    return connections
        .queryTogether(server, sql, sink)
        .compose(ok -> raised.noteWarnings(connections.to(server), ok, text -> text))
        .map(
            ok -> {
              plan.checkStrictly(ok, raised, execution);
              warnings += ok.warnings();
              return ok;
            });
  }

  /**
   * How a source of which only the first rows matter is read. Each is left for a later one if it
   * fails.
   */
  private enum Way {
    WHILE_FEW,
    EACH_KEY,
    WHOLE
  }

  /** One source, with the keys that narrow it and those that it gives later ones. */
  private final class Step {
    private final GatherInput input;
    private final Map<Source.Link, KeySet> narrowing = new LinkedHashMap<>();
    private final List<KeySet> provided = new ArrayList<>();
    private List<Fragment> fromPartners = List.of();
    private Way way = Way.WHILE_FEW;

    Step(GatherInput input) {
      this.input = input;
    }

    boolean isFilteredAgain() {
      return input.source().isFilteredAgain() || input.operator() instanceof DrivingRows;
    }

    void follow(Source.Link link) {
      TempTable table = plan.tempTables().get(link.other().reference());
      if (table == null || link.carriers(table).size() > 1) {
        return;
      }
      for (Step earlier : steps) {
        Source source = earlier.input.source();
        if (source.tempTables().contains(table) && source.isRepeatable(plan.tokens())) {
          Column carrier = link.carriers(table).get(0);
          KeySet keys = new KeySet(carrier, source.positionOf(table, carrier));
          earlier.provided.add(keys);
          narrowing.put(link, keys);
        }
      }
    }

    Future<?> askPartners(Execution own) {
      fromPartners = List.of();
      return input.operator() instanceof DrivingRows driver && attempts <= MOST_ATTEMPTS
          ? driver.conditions(own, partnerKeys::add).onSuccess(found -> fromPartners = found)
          : Future.succeededFuture();
    }

    /** Gives what is to be done once the rows have come. */
    Future<Runnable> addTo(UnionRead read, IntFunction<RowSink> target, Execution own) {
      IntFunction<RowSink> sinks = position -> watching(target.apply(position));
      List<Fragment> conditions = new ArrayList<>(fromPartners);
      boolean whileFew = false;
      for (Map.Entry<Source.Link, KeySet> each : narrowing.entrySet()) {
        Source.Link link = each.getKey();
        List<String> keys = each.getValue().constants().orElse(null);
        if (keys == null) {
          continue;
        }
        FirstPartners first = FirstPartners.canAskEach(input, keys) ? link.first() : null;
        if (first != null && way == Way.EACH_KEY) {
          List<Source> pages = first.pages(input.source(), link, keys, plan.tokens());
          return addPages(pages, read, own)
              .map(merged -> () -> giveOrReadWhole(merged, sinks.apply(0)));
        }
        whileFew = first != null && way == Way.WHILE_FEW;
        conditions.add(link.among(keys, plan.tokens()));
      }
      Source source = input.source().filtered(conditions);
      if (input.operator() instanceof DrivingRows driver) {
        return addPages(List.of(source), read, own)
            .map(merged -> () -> driver.give(merged, sinks.apply(0)));
      }
      if (isShallowPage() && way != Way.WHOLE) {
        // Each table's own page would bring many keys in vain.
        return addPages(List.of(source.page(source.rest(), source.limit().end())), read, own)
            .map(merged -> () -> giveOrReadWhole(merged, sinks.apply(0)));
      }
      if (!whileFew) {
        return add(source, read, sinks, own).map(ignored -> () -> {});
      }
      FewRows few = new FewRows(execution.catalog());
      return add(FewRows.query(source), read, few::sink, own)
          .map(ignored -> () -> giveOrAskEach(few, sinks));
    }

    private boolean isShallowPage() {
      Source source = input.source();
      Scan scan = input.scan();
      return !provided.isEmpty()
          && source.kind() == Source.Kind.PAGE
          && source.limit().end() <= KeySet.MOST_KEYS
          && scan != null
          && scan.joins().isEmpty()
          && MergedPages.isMergeable(scan);
    }

    private Future<?> add(
        Source source, UnionRead read, IntFunction<RowSink> sinks, Execution own) {
      return plan.replan(input, List.of(source), own).map(inputs -> read.add(inputs.get(0), sinks));
    }

    private Future<MergedPages> addPages(List<Source> pages, UnionRead read, Execution own) {
      return plan.replan(input, pages, own).map(inputs -> new MergedPages(inputs, read));
    }

    private void giveOrAskEach(FewRows few, IntFunction<RowSink> sinks) {
      if (!few.give(sinks)) {
        way = Way.EACH_KEY;
        repeats = true;
      }
    }

    private void giveOrReadWhole(MergedPages merged, RowSink sink) {
      if (merged.areComplete()) {
        merged.give(sink);
      } else {
        way = Way.WHOLE;
        repeats = true;
      }
    }

    private RowSink watching(RowSink sink) {
      return new RowSink() {
        @Override
        public void row(byte[] row) {
          for (KeySet keys : provided) {
            if (keys.add(row)) {
              changed.add(keys);
            }
          }
          sink.row(row);
        }

        @Override
        public @Nullable Future<Void> congestion() {
          return sink.congestion();
        }
      };
    }
  }
}
