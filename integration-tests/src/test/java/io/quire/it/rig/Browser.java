package io.quire.it.rig;

import io.quire.gateway.local.Installer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.logging.Level;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.logging.LoggingPreferences;

/**
 * Headless Chromium, installed on first use if the machine lacks it. It can reach only loopback.
 */
public final class Browser implements AutoCloseable {
  private static final Installer INSTALLER = new Installer(System.getenv());

  private final ChromeDriver driver;

  public Browser() {
    if (chromium().isEmpty() || INSTALLER.onPath("chromedriver").isEmpty()) {
      INSTALLER.fromDebian("chromium", "chromium-driver", "fonts-dejavu-core");
    }
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(chromium().orElseThrow(Browser::missing).toFile())
            .addArguments(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--lang=en-US");
    if ("root".equals(System.getProperty("user.name"))) {
      options.addArguments("--no-sandbox");
    }
    LoggingPreferences logs = new LoggingPreferences();
    logs.enable(LogType.BROWSER, Level.WARNING);
    options.setCapability(ChromeOptions.LOGGING_PREFS, logs);
    // With both paths given, Selenium does not look for programs to download.
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(
                    INSTALLER.onPath("chromedriver").orElseThrow(Browser::missing).toFile())
                .build(),
            options);
  }

  public void open(String url) {
    driver.get(url);
  }

  public WebElement find(String selector) {
    return driver.findElement(By.cssSelector(selector));
  }

  /** Replaces what a field holds. */
  public void type(String selector, CharSequence... keys) {
    find(selector).clear();
    find(selector).sendKeys(keys);
  }

  /** The text of all visible elements that match, read in one step since the page redraws. */
  public List<String> texts(String selector) {
    return strings(
        "return [...document.querySelectorAll(arguments[0])]"
            + ".filter(each => each.checkVisibility()).map(each => each.textContent)",
        selector);
  }

  public void awaitText(String selector, String part) {
    Await.until(
        selector + " shows " + part,
        () -> texts(selector).stream().anyMatch(text -> text.contains(part)));
  }

  public List<String> strings(String script, Object... arguments) {
    return ((List<?>) run(script, arguments)).stream().map(String::valueOf).toList();
  }

  public Object run(String script, Object... arguments) {
    return driver.executeScript(script, arguments);
  }

  /** The warnings and errors of the page since the last call. */
  public List<String> complaints() {
    return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
        .map(LogEntry::getMessage)
        .toList();
  }

  public void resize(int width, int height) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    driver.executeAsyncScript("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))");
  }

  /** Leaves a picture of the whole page among the logs. */
  public void photograph(String name, int width) {
    resize(width, 600);
    resize(width, ((Number) run("return document.documentElement.scrollHeight")).intValue());
    try {
      Files.write(Workspace.path(name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    driver.quit();
  }

  private static Optional<Path> chromium() {
    return INSTALLER.onPath("chromium", "chromium-browser", "google-chrome");
  }

  private static AssertionError missing() {
    return new AssertionError(
        "A browser is missing. Run: sudo apt-get install chromium chromium-driver");
  }
}
