package io.quire.router.sharding;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Condition.Comparison;
import io.quire.protocol.sql.Literal;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds the tables in which a condition can hold. In doubt it keeps a table. */
public final class Pruner {
  /** Fewer digits than this, and an integer is exact as a double. */
  private static final int EXACT_DIGITS = 16;

  private final Placement placement;
  private final KeyType keyType;
  private final Condition condition;

  public Pruner(Placement placement, Condition condition) {
    this.placement = placement;
    this.keyType = placement.keyType();
    this.condition = condition;
  }

  /** The text constants whose weights {@link #tables} can use. */
  public List<Literal> textsToWeigh() {
    List<Literal> texts = new ArrayList<>();
    collectTexts(condition, texts);
    return texts;
  }

  public BitSet tables(Map<Literal, Key> weighed) {
    return tables(condition, weighed);
  }

  private void collectTexts(Condition part, List<Literal> texts) {
    if (part instanceof Condition.All all) {
      all.parts().forEach(each -> collectTexts(each, texts));
    } else if (part instanceof Condition.Any any) {
      any.parts().forEach(each -> collectTexts(each, texts));
    } else if (part instanceof Condition.Test test && concernsKey(test)) {
      test.values().stream().filter(keyType::goesByWeights).forEach(texts::add);
    }
  }

  private boolean concernsKey(Condition.Test test) {
    return keyType.column().isNamed(test.column().name());
  }

  private BitSet tables(Condition part, Map<Literal, Key> weighed) {
    BitSet found = placement.all();
    if (part instanceof Condition.All all) {
      all.parts().forEach(each -> found.and(tables(each, weighed)));
    } else if (part instanceof Condition.Any any) {
      found.clear();
      any.parts().forEach(each -> found.or(tables(each, weighed)));
    } else if (part instanceof Condition.Test test && concernsKey(test) && !mayRound(test)) {
      List<Key> keys = new ArrayList<>();
      for (Literal value : test.values()) {
        Key key = weighed.containsKey(value) ? weighed.get(value) : keyType.compared(value);
        if (key == null) {
          return found;
        }
        keys.add(key);
      }
      return tables(test.comparison(), keys);
    }
    return found;
  }

  /** With a string among them, MySQL may compare integers as doubles. */
  private boolean mayRound(Condition.Test test) {
    return keyType.column().kind() == TypeKind.INTEGER
        && test.values().stream().anyMatch(value -> value.kind() == Literal.Kind.STRING)
        && test.values().stream().anyMatch(value -> value.text().length() >= EXACT_DIGITS);
  }

  private BitSet tables(Comparison comparison, List<Key> keys) {
    return switch (comparison) {
      case IN -> equalToAny(keys);
      // On a NOT NULL date column, IS NULL finds the zero date.
      case IS_NULL ->
          keyType.column().kind().isDated() ? placement.all() : equalToAny(List.of(Key.NULL));
      case LESS -> between(null, keys.get(0), false);
      case AT_MOST -> between(null, keys.get(0), true);
      case GREATER, AT_LEAST -> between(keys.get(0), null, true);
      case BETWEEN -> between(keys.get(0), keys.get(1), true);
    };
  }

  private BitSet equalToAny(List<Key> keys) {
    BitSet found = new BitSet();
    for (Key key : keys) {
      if (isInClientZone(key)) {
        found.or(between(key, key, true));
      } else {
        found.set(placement.tableOf(key));
      }
    }
    return found;
  }

  /** A TIMESTAMP is placed by UTC, and a client's time zone is less than a day from that. */
  private BitSet between(@Nullable Key low, @Nullable Key high, boolean highIncluded) {
    return placement.between(
        low != null && isInClientZone(low) ? DateKeys.plusDays(low, -1) : low,
        high != null && isInClientZone(high) ? DateKeys.plusDays(high, 1) : high,
        highIncluded);
  }

  private boolean isInClientZone(Key key) {
    return keyType.column().kind() == TypeKind.TIMESTAMP && !key.isNull();
  }
}
