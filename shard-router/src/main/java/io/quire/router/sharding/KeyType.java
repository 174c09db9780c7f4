package io.quire.router.sharding;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.ValueOrder;
import java.math.BigInteger;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns values of a shard key column into keys. It answers null wherever MySQL must be asked. */
public record KeyType(Column column) {
  private static final int MOST_DIGITS = 20;
  private static final Pattern INTEGER = Pattern.compile("[-+]?\\d{1," + MOST_DIGITS + "}");
  private static final Pattern PLAIN_BYTES = Pattern.compile("[ -~&&[^'\"\\\\]]*");
  private static final Map<String, Integer> BITS =
      Map.of("tinyint", 8, "smallint", 16, "mediumint", 24, "int", 32, "bigint", 64);

  public static boolean canBeKey(Column column) {
    Collation collation = column.collation();
    return switch (column.kind()) {
      case INTEGER, DATE, DATETIME, TIMESTAMP, BYTES -> true;
      case TEXT -> collation != null && collation.comparable();
      default -> false;
    };
  }

  public boolean isText() {
    return column.kind() == TypeKind.TEXT;
  }

  /** SQL that shows a stored value as ASCII text for {@link #ofShown}. */
  public String shownSql() {
    String name = SqlBuilder.quoted(column.name());
    return switch (column.kind()) {
      case TEXT -> "HEX(WEIGHT_STRING(" + name + "))";
      case BYTES -> "HEX(" + name + ")";
      case TIMESTAMP -> "CAST(UNIX_TIMESTAMP(" + name + ") AS CHAR)";
      default -> "CAST(" + name + " AS CHAR)";
    };
  }

  /** The key of what {@link #shownSql} gave, or of a text's weights in hex. */
  public Key ofShown(@Nullable String shown) {
    if (shown == null) {
      return Key.NULL;
    }
    return switch (column.kind()) {
      case INTEGER -> Key.ascii(new BigInteger(shown).toString());
      case TEXT -> new Key(HexFormat.of().parseHex(withoutPadding(shown)));
      case BYTES -> new Key(HexFormat.of().parseHex(shown));
      case TIMESTAMP -> DateKeys.ofEpoch(shown);
      default -> DateKeys.of(shown);
    };
  }

  /** The key of an integer or date as the map writes it. */
  public @Nullable Key parse(String text) {
    return column.kind() == TypeKind.INTEGER
        ? isCanonical(text)
            ? Key.ascii(text)
            : INTEGER.matcher(text).matches() ? ofShown(text) : null
        : column.kind().isDated() ? DateKeys.parse(text, column) : null;
  }

  /** Whether it is an integer with no sign and no leading zero, as nearly every key is. */
  private static boolean isCanonical(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) < (i == 0 ? '1' : '0') || text.charAt(i) > '9') {
        return false;
      }
    }
    return !text.isEmpty() && text.length() <= MOST_DIGITS;
  }

  /** The key that a constant is compared as. For a TIMESTAMP it is still in the client's zone. */
  public @Nullable Key compared(Literal literal) {
    TypeKind kind = column.kind();
    return switch (literal.kind()) {
      case NULL -> Key.NULL;
      case NUMBER -> kind == TypeKind.INTEGER ? parse(literal.text()) : null;
      case TEMPORAL -> kind.isDated() ? parse(literal.text()) : null;
      case HEX -> kind == TypeKind.BYTES ? ofShown(literal.text()) : null;
      case STRING ->
          kind == TypeKind.BYTES && PLAIN_BYTES.matcher(literal.text()).matches()
              ? Key.ascii(literal.text())
              : parse(literal.text());
    };
  }

  /** The key of a row into which the constant is inserted, if it is stored unchanged. */
  public @Nullable Key stored(Literal literal) {
    Key key = compared(literal);
    if (key == null || key.isNull()) {
      return column.nullable() ? key : null;
    }
    boolean unchanged =
        switch (column.kind()) {
          case INTEGER -> fits(new BigInteger(key.text()));
          case BYTES ->
              column.dataType().equals("binary")
                  ? key.bytes().length == column.length()
                  : key.bytes().length <= column.length();
          case TIMESTAMP -> false;
          default -> true;
        };
    return unchanged ? key : null;
  }

  /** Whether a constant's weights are those of the stored texts that equal it. */
  public boolean goesByWeights(Literal literal) {
    // CHAR drops trailing spaces, which count under NO PAD.
    return isText()
        && literal.kind() == Literal.Kind.STRING
        && !(column.dataType().equals("char") && literal.text().endsWith(" "));
  }

  int compare(Key left, Key right) {
    Collation collation = column.collation();
    Comparator<byte[]> order =
        collation != null
            ? ValueOrder.weights(collation)
            : column.kind() == TypeKind.INTEGER ? ValueOrder.NUMBERS : ValueOrder.BYTES;
    return order.compare(left.bytes(), right.bytes());
  }

  private boolean fits(BigInteger value) {
    int bits = requireNonNull(BITS.get(column.dataType()));
    return column.isUnsigned()
        ? value.signum() >= 0 && value.bitLength() <= bits
        : value.bitLength() < bits;
  }

  private String withoutPadding(String weights) {
    String pad = requireNonNull(column.collation()).padWeight();
    int end = weights.length();
    while (!pad.isEmpty()
        && weights.regionMatches(true, end - pad.length(), pad, 0, pad.length())) {
      end -= pad.length();
    }
    return weights.substring(0, end);
  }
}
