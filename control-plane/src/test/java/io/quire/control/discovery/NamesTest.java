package io.quire.control.discovery;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NamesTest {
  @ParameterizedTest
  @CsvSource({
    "orders_07, orders, 1",
    "orders7, orders, 1",
    "logs_2024_01, logs, 2",
    "t_3_order, t_order, 1",
    "oauth2_token_1, oauth2_token, 1",
    "orders_v2, orders_v2, 0",
    "orders_v12, orders_v12, 0"
  })
  void takesNumbersOutOfNames(String name, String stem, int numbers) {
    assertThat(NumberedName.of(name).stem()).isEqualTo(stem);
    assertThat(NumberedName.of(name).numbers()).hasSize(numbers);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
    s0.t_08 s0.t_09 s0.t_10 s1.t_11 | s0.t_{08..10} s1.t_11
    s0.t_9 s0.t_10 s0.t_12          | s0.t_{9..10} s0.t_12
    s0.t_0 s0.t_1 s1.t_0 s1.t_1     | s{0..1}.t_{0..1}
    s0.t s1.t s3.t                  | s{0..1}.t s3.t
    s0.t_1 s0.t_0                   | s0.t_1 s0.t_0
    """)
  void writesRunsAsRanges(String names, String items) {
    assertThat(String.join(" ", NameRuns.of(List.of(names.split(" "))))).isEqualTo(items);
  }
}
