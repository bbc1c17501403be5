import java.io.StringReader;
import java.io.StringWriter;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;

/** Compiles and applies stylesheets for some seconds: deep stacks with long names. */
public class Documents {
    static String sheet(int number) {
        String body = "<x:value-of select='count(//item[@n mod " + number + " = 0])'/>";
        for (int depth = 0; depth < number % 25; depth++)
            body = "<x:if test='@n + " + depth + " > 1'><b>" + body + "</b></x:if>";
        return "<x:stylesheet version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform'>"
            + "<x:template match='item'>" + body + "<x:apply-templates/></x:template></x:stylesheet>";
    }

    public static void main(String[] words) throws Exception {
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(words[0]));
        String document = "<item n='3'>".repeat(30) + "</item>".repeat(30);
        for (int number = 1; System.nanoTime() < end; number++)
            TransformerFactory.newInstance()
                .newTransformer(new StreamSource(new StringReader(sheet(number))))
                .transform(new StreamSource(new StringReader(document)), new StreamResult(new StringWriter()));
    }
}
