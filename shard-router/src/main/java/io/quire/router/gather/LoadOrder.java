package io.quire.router.gather;

import io.quire.protocol.sql.From;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Which of one run's sources are still to be read, and whose keys can narrow them. */
final class LoadOrder {
  private final Gather plan;
  private final List<GatherInput> left;
  private final Set<TempTable> loaded = Collections.newSetFromMap(new IdentityHashMap<>());

  LoadOrder(Gather plan) {
    this.plan = plan;
    this.left = new ArrayList<>(plan.inputs());
  }

  List<GatherInput> left() {
    return left;
  }

  boolean isAtStart() {
    return loaded.isEmpty();
  }

  /** Of some that are left, the one that is likely to be smallest. */
  Optional<GatherInput> next(Predicate<GatherInput> among) {
    Comparator<GatherInput> sooner =
        Comparator.comparing(
                (GatherInput input) ->
                    input.source().links().isEmpty() ? input.source().kind() : Source.Kind.ROWS)
            .thenComparing(input -> !input.isShort() && readyLinks(input).isEmpty())
            .thenComparing(input -> readyLinks(input).isEmpty())
            .thenComparing(input -> input.source().filters().isEmpty())
            .thenComparing(input -> !input.source().links().isEmpty())
            .thenComparing(input -> !input.source().isPlain());
    return left.stream().filter(among).min(sooner);
  }

  void noteLoaded(GatherInput input) {
    left.remove(input);
    loaded.addAll(input.source().tempTables());
  }

  /** Those whose other side has been loaded, or is read in place. */
  List<Source.Link> readyLinks(GatherInput input) {
    return input.source().links().stream().filter(this::isReady).toList();
  }

  private boolean isReady(Source.Link link) {
    From.Table other = link.other().reference();
    TempTable tempTable = plan.tempTables().get(other);
    return tempTable == null
        ? plan.filteredInHome().containsKey(other)
        : loaded.contains(tempTable) && !link.carriers(tempTable).isEmpty();
  }
}
