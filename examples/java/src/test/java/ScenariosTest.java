import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Element;

class ScenariosTest {
  @TestFactory
  List<DynamicTest> scenarios(@TempDir Path folder) throws Exception {
    var file = folder.resolve("junit.xml");
    var towtank = new ProcessBuilder("towtank", "run", "--junit", file.toString()).redirectErrorStream(true).start();
    var output = new String(towtank.getInputStream().readAllBytes());
    var code = towtank.waitFor();
    if (!Files.exists(file) || Files.size(file) == 0) {
      fail("towtank wrote no report:\n" + output);
    }
    var report = DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(file.toFile());
    if (report.getElementsByTagName("failure").getLength() == 0) {
      assertEquals(0, code, output);
    }
    var cases = report.getElementsByTagName("testcase");
    var tests = new ArrayList<DynamicTest>();
    for (int i = 0; i < cases.getLength(); i++) {
      var test = (Element) cases.item(i);
      var failure = test.getElementsByTagName("failure").item(0);
      tests.add(dynamicTest(test.getAttribute("name"), () -> {
        if (failure != null) {
          fail(failure.getTextContent());
        }
        assumeTrue(test.getElementsByTagName("skipped").getLength() == 0, "towtank skipped it");
      }));
    }
    return tests;
  }
}
