"""AppTest renders nothing from a file that defines an st.App."""

import app

if __name__ == "__main__":
    app.main()
