package io.quire.router.schema;

import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/**
 * One column.
 *
 * @param dataType such as {@code int}
 * @param columnType such as {@code int unsigned} or {@code varchar(20)}
 * @param length the most characters or bytes of a string, or the digits of a decimal
 * @param scale the digits after the point, of a number or of seconds
 * @param extra in lower case, as {@code information_schema} gives it
 */
public record Column(
    String name,
    String dataType,
    String columnType,
    long length,
    int scale,
    @Nullable Collation collation,
    boolean nullable,
    String extra) {

  /** The data type of a column that a change has left unlike between physical tables. */
  public static final String UNSETTLED = "unsettled";

  public boolean isUnsettled() {
    return dataType.equals(UNSETTLED);
  }

  public TypeKind kind() {
    return TypeKind.of(dataType);
  }

  public boolean isNamed(String other) {
    return name.equalsIgnoreCase(other);
  }

  public boolean isUnsigned() {
    return kind() == TypeKind.INTEGER && columnType.contains("unsigned");
  }

  /** The highest value of an integer column. */
  public BigInteger greatestInteger() {
    int bits =
        switch (dataType) {
          case "tinyint" -> 8;
          case "smallint" -> 16;
          case "mediumint" -> 24;
          case "int" -> 32;
          default -> 64;
        };
    return BigInteger.ONE.shiftLeft(isUnsigned() ? bits : bits - 1).subtract(BigInteger.ONE);
  }

  /** Whether it may stand in {@code count_by}. */
  public boolean isCountable() {
    return switch (kind()) {
      case INTEGER, DECIMAL, ORDINAL, DATE, TEXT, BYTES -> !isGenerated();
      default -> false;
    };
  }

  public boolean isZeroFilled() {
    return kind() != TypeKind.ORDINAL && columnType.contains("zerofill");
  }

  public boolean isAutoIncrement() {
    return extra.contains("auto_increment");
  }

  public boolean isInvisible() {
    return extra.contains("invisible");
  }

  /** Whether MySQL may change its value without a statement naming it. */
  public boolean changesByItself() {
    return extra.contains("on update") || isGenerated();
  }

  public boolean isGenerated() {
    return extra.contains(" generated");
  }

  /** Its type, collation and nullability as CREATE TABLE writes them. */
  public String definition() {
    boolean widthIsIdle = kind() == TypeKind.INTEGER && !isZeroFilled();
    return (widthIsIdle ? columnType.replaceAll("\\(\\d+\\)", "") : columnType)
        + (collation == null ? "" : " COLLATE " + collation.name())
        + (nullable ? " NULL" : " NOT NULL");
  }
}
