package io.quire.router.schema;

/** Groups of column types that compare and sort alike. */
public enum TypeKind {
  INTEGER,
  DECIMAL,
  FLOATING,
  /** ENUM, SET, BIT and YEAR, which sort by the number behind their text. */
  ORDINAL,
  DATE,
  DATETIME,
  TIMESTAMP,
  TIME,
  TEXT,
  BYTES,
  OTHER;

  /** The kind of a type as {@code information_schema} names it. */
  public static TypeKind of(String dataType) {
    return switch (dataType) {
      case "tinyint", "smallint", "mediumint", "int", "bigint" -> INTEGER;
      case "decimal" -> DECIMAL;
      case "float", "double" -> FLOATING;
      case "enum", "set", "bit", "year" -> ORDINAL;
      case "date" -> DATE;
      case "datetime" -> DATETIME;
      case "timestamp" -> TIMESTAMP;
      case "time" -> TIME;
      case "char", "varchar", "tinytext", "text", "mediumtext", "longtext" -> TEXT;
      case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob" -> BYTES;
      default -> OTHER;
    };
  }

  /** Whether values lie on the calendar. */
  public boolean isDated() {
    return this == DATE || this == DATETIME || this == TIMESTAMP;
  }
}
