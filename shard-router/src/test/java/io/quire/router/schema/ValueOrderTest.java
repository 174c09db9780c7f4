package io.quire.router.schema;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class ValueOrderTest {
  @Test
  void numbersCompareByValueWhateverTheirDigits() {
    List<String> numbers =
        List.of(
            "-100",
            "-99.99",
            "-9.5",
            "-9.05",
            "-9",
            "-0.1",
            "0",
            "0.00",
            "0.001",
            "007",
            "7",
            "7.0",
            "9.99",
            "10",
            "18446744073709551615");
    for (String left : numbers) {
      for (String right : numbers) {
        assertThat(
                Integer.signum(
                    ValueOrder.NUMBERS.compare(left.getBytes(US_ASCII), right.getBytes(US_ASCII))))
            .as("%s against %s", left, right)
            .isEqualTo(new BigDecimal(left).compareTo(new BigDecimal(right)));
      }
    }
  }

  @Test
  void theShorterWeightStringIsPaddedWithSpaces() {
    Comparator<byte[]> order =
        ValueOrder.weights(new Collation("utf8mb4_general_ci", "utf8mb4", "0020", true));
    HexFormat hex = HexFormat.of();
    assertThat(order.compare(hex.parseHex("0041"), hex.parseHex("00410020"))).isZero();
    assertThat(order.compare(hex.parseHex("0041"), hex.parseHex("00410009"))).isPositive();
    assertThat(order.compare(hex.parseHex("0041"), hex.parseHex("004100200041"))).isNegative();
  }
}
